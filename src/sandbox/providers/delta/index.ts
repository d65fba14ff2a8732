import { once } from "../../../core/collections.ts";
import { messageOf, UsageError } from "../../../core/errors.ts";
import { createFailed } from "../../faults.ts";
import type { CreateRequest, Environment, KeptState, Provider } from "../../provider.ts";
import { cloudInstance } from "../../remote/instance.ts";
import { KEPT_SECONDS } from "../cloud.ts";
import { envIdentity, keysBeyond, lifetimeSeconds, sandboxEnv, withoutUnset } from "../settings.ts";
import type { DeltaSandboxOptions } from "../types.ts";
import { call, checkProgram, isTransient, typeOf } from "./cli.ts";
import { kill, listNoted, type Note, notes, retried, remoteOf } from "./service.ts";

/** Not under `/workspace`, which Delta may sync to the user's other sandboxes. */
const WORKDIR = "/tmp/workspace";
const MAX_LIFE_MINUTES = 10_080;
/** Delta itself waits ten minutes for a machine. */
const CREATE_LIMIT_MS = 11 * 60_000;

type Machine = Omit<DeltaSandboxOptions, "env"> & { workdir: string };

export function deltaProvider({ env, ...options }: DeltaSandboxOptions): Provider {
  const createFlags = once(checkProgram);
  const machineOf = (environment: Environment = {}): Machine => ({
    ...options,
    image: environment.image ?? options.image,
    cpus: environment.cpus ?? options.cpus,
    memoryMb: environment.memoryMb ?? options.memoryMb,
    gpus: environment.gpus ?? options.gpus,
    workdir: environment.workdir ?? WORKDIR,
  });
  return {
    name: "delta",
    concurrency: 4,
    createConcurrency: 2,
    publicConfig: () => withoutUnset(options),
    identity: async (environment) => ({
      provider: "delta",
      ...withoutUnset(machineOf(environment)),
      env: envIdentity(env, environment),
    }),
    preflight: async () => checkFlags(machineOf(), await createFlags()),
    unsupported: (environment) => keysBeyond(environment, ["env", "image", "cpus", "memoryMb", "gpus", "workdir"]),
    async create(request) {
      const flags = await createFlags();
      const note = await createSandbox(machineOf(request.environment), flags, request);
      const lifecycle = { destroy: () => kill(note.id), keep: () => keep(note, canExtend(flags)) };
      const cloud = { ...remoteOf(note), ...lifecycle, id: note.id, singleUser: true };
      return cloudInstance(cloud, { env: sandboxEnv(env, request.environment) }, request);
    },
    list: listNoted,
  };
}

/** `extend` came with the 1.1 line, as this flag did. */
const canExtend = (flags: Set<string>): boolean => flags.has("--idempotency-key");

function flagsFor(machine: Machine, known: Set<string>): [string, string | number][] {
  const { image, cpus, memoryMb, gpus, gpuMemoryMb, gpuType, backend } = machine;
  const memory = memoryMb && (memoryMb % 1024 === 0 ? `${memoryMb / 1024}Gi` : `${Math.ceil(memoryMb)}Mi`);
  const values = {
    [known.has("--image-name") ? "--image-name" : "--image"]: image,
    "--cpu": cpus && Math.ceil(cpus),
    "--memory": memory,
    "--gpu": gpus,
    "--gpu-mem": gpuMemoryMb,
    "--gpu-type": gpuType,
    "--provider": backend,
  };
  return Object.entries(withoutUnset(values));
}

function checkFlags(machine: Machine, known: Set<string>): string[] {
  const [missing] = flagsFor(machine, known).find(([flag]) => !known.has(flag)) ?? [];
  if (missing) {
    throw new UsageError(
      `this delta-cli has no ${missing} flag`,
      "Leave that option out, or use a release that has it.",
    );
  }
  if (known.has("--shared-workspace")) return [];
  return [`this delta-cli shares /workspace between your sandboxes. Attempts work in ${WORKDIR}, but can reach it.`];
}

/** Not abortable: only the answer tells which sandbox to kill. */
async function createSandbox(machine: Machine, known: Set<string>, request: CreateRequest): Promise<Note> {
  const spare = request.keepable && !canExtend(known) ? KEPT_SECONDS : 0;
  const minutes = Math.min(Math.ceil((lifetimeSeconds(request.timeoutMs) + spare) / 60), MAX_LIFE_MINUTES);
  const isKeyed = known.has("--idempotency-key");
  const args = [
    ...[...flagsFor(machine, known), ["--max-life", minutes]].map(([flag, value]) => `${flag}=${value}`),
    ...(isKeyed ? [`--idempotency-key=${request.token}`] : []),
    ...(known.has("--shared-workspace") ? ["--shared-workspace=false"] : []),
  ];
  const expiresAt = inMinutes(minutes);
  const { sandbox_id: id } = await call(["sandbox", "create", ...args], {
    signal: AbortSignal.timeout(CREATE_LIMIT_MS),
  }).catch((error: unknown) => {
    const isUnclear = isTransient(error) && !/\b429\b|too many requests/i.test(messageOf(error));
    const doubt = isUnclear ? `. If it made one, \`delta-cli sandbox list\` shows it, and it ends by ${expiresAt}` : "";
    throw createFailed(`Delta could not make a sandbox: ${messageOf(error)}${doubt}`, {
      retryable: isUnclear ? isKeyed : isTransient(error),
      fatal: typeOf(error) === "auth" || typeOf(error) === "permission",
      cause: error,
    });
  });
  if (typeof id !== "string") throw createFailed("delta-cli told no id for the new sandbox");
  const note = { id, owner: request.owner, workdir: machine.workdir, expiresAt, kept: false };
  try {
    notes().write(id, note);
  } catch (error) {
    await retried(["kill", id]);
    throw createFailed(`cannot note the new sandbox: ${messageOf(error)}`, { fatal: true, cause: error });
  }
  return note;
}

/** If its life cannot be extended, it is still kept for what remains of it. */
async function keep(note: Note, extend: boolean): Promise<KeptState> {
  const minutes = KEPT_SECONDS / 60;
  const extended = extend
    ? await call(["sandbox", "extend", note.id, "--max-life", `${minutes}`]).then(
        ({ expires_at: told }) => (typeof told === "string" ? told : inMinutes(minutes)),
        () => undefined,
      )
    : undefined;
  const expiresAt = extended ?? note.expiresAt;
  notes().write(note.id, { ...note, expiresAt, kept: true });
  return { state: "alive", expiresAt };
}

function inMinutes(minutes: number): string {
  return new Date(Date.now() + minutes * 60_000).toISOString();
}
