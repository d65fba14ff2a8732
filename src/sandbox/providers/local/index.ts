import { mkdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { codeOf, messageOf, UsageError } from "../../../core/errors.ts";
import { shortHash } from "../../../core/hash.ts";
import { createFailed } from "../../faults.ts";
import type { CreateRequest, Instance, Needs, Provider } from "../../provider.ts";
import type { LocalSandboxOptions } from "../types.ts";
import { envIdentity, keysBeyond, sandboxEnv } from "../settings.ts";
import { localAccess } from "./access.ts";
import { bubblewrapWorks } from "./bubblewrap.ts";
import { type Folder, makeFolder, removeFolder, rootFor } from "./folder.ts";
import { startInstance } from "./instance.ts";
import { copySnapshot, localSnapshots, snapshotPath } from "./snapshots.ts";

const GET_BUBBLEWRAP = "Install bubblewrap (Linux only), or use dockerSandbox().";

export async function localProvider({ isolation = "auto", env }: LocalSandboxOptions): Promise<Provider> {
  const isolated = isolation !== "none" && (await bubblewrapWorks());
  return {
    name: "local",
    concurrency: Math.max(availableParallelism(), 4),
    createConcurrency: 8,
    publicConfig: () => ({ isolation: isolated ? "bubblewrap" : "none" }),
    identity: (environment) =>
      Promise.resolve({
        provider: "local",
        network: environment?.network ?? "default",
        env: envIdentity(env, environment),
      }),
    preflight: async (needs) => (isolated ? [] : withoutIsolation(isolation, needs)),
    unsupported: (environment) => keysBeyond(environment, isolated ? ["env", "network"] : ["env"]),
    create: (request) => create(request, isolated, sandboxEnv(env, request.environment)),
    list: () => localAccess.list(),
    snapshots: localSnapshots(isolated),
  };
}

function withoutIsolation(isolation: string, { unattended }: Needs): string[] {
  if (process.platform === "win32")
    throw new UsageError("localSandbox() needs a POSIX system", "Use WSL, or dockerSandbox().");
  if (isolation === "bubblewrap") throw new UsageError("bubblewrap is missing, or may not run here", GET_BUBBLEWRAP);
  if (isolation === "auto" && unattended) {
    throw new UsageError(
      "the agent acts without asking permission, and localSandbox() has no isolation on this machine",
      `${GET_BUBBLEWRAP} To let it act on this machine as you, write localSandbox({ isolation: "none" }).`,
    );
  }
  return ["localSandbox() has no isolation: commands run as you, and can read and change your files."];
}

let overlays: Promise<boolean> | undefined;

async function create(request: CreateRequest, isolated: boolean, env: Record<string, string>): Promise<Instance> {
  const root = rootFor(shortHash(request.token));
  const folder: Folder = { root, owner: request.owner, isolated, offline: request.environment?.network === "none" };
  const snapshot = request.snapshot === undefined ? undefined : snapshotPath(request.snapshot, isolated);
  try {
    if (snapshot && isolated) {
      const lower = join(snapshot, "home");
      if (await (overlays ??= bubblewrapWorks(["--overlay-src", lower, "--tmp-overlay", "/mnt"]))) folder.lower = lower;
    }
    await removeFolder(root);
    makeFolder(folder);
    if (!snapshot) mkdirSync(join(root, "home", "workspace"));
    else if (!folder.lower) await copySnapshot(snapshot, folder);
    return await startInstance(folder, env, request.signal);
  } catch (error) {
    await removeFolder(root);
    request.signal.throwIfAborted();
    const retryable = /EMFILE|ENFILE|EAGAIN/.test(codeOf(error) ?? messageOf(error));
    throw createFailed(`cannot make a local sandbox: ${messageOf(error)}`, { retryable, cause: error });
  }
}
