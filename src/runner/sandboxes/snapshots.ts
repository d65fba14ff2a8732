import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import type * as Scope from "effect/Scope";
import type * as Semaphore from "effect/Semaphore";
import { elapsed } from "../../core/deadline.ts";
import type { Feedback } from "../../core/feedback.ts";
import { hashValue } from "../../core/hash.ts";
import { PREPARE_LIMIT_MS } from "../../core/rules.ts";
import { asOwner, asUpload } from "../../project/code-owner.ts";
import { hashInput } from "../../project/input-files.ts";
import { Reads } from "../../project/reads.ts";
import { writeAtomically } from "../../core/files.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { createSandbox } from "../../sandbox/handle.ts";
import type { Environment, Instance, Provider } from "../../sandbox/provider.ts";
import type { PrepareHook } from "../../sandbox/spec.ts";
import { awaiting, failure, type Failure } from "../attempt/failure.ts";
import { provision } from "./provision.ts";

/** One step of slow setup. `identity` covers all that decides its outcome, but for the files that it reads. */
export interface Layer {
  hook: PrepareHook;
  identity: unknown;
  /** It runs again, once in this run, even if an earlier run left its snapshot. */
  isForced?: boolean;
}

export interface Recipe {
  provider: Provider;
  environment: Environment | undefined;
  layers: readonly Layer[];
  slots: Semaphore.Semaphore;
  experimentId: string;
  feedback: Feedback;
}

export interface Prepared {
  snapshot?: string;
  /** The project files that went into it. */
  files: Record<string, string>;
}

/** Which files a hook reads is known only once it has run. `edition` tells a forced build from the one before it. */
const Note = Schema.Struct({ files: Schema.Array(Schema.String), edition: Schema.optional(Schema.String) });

type Note = typeof Note.Type;

/** Builds each snapshot once, however many attempts want it, and finds those of earlier runs. */
export class PreparedSnapshots {
  readonly #scope: Scope.Scope;
  /** A failed build is kept too: every further attempt would only wait for the same failure. */
  readonly #builds = new Map<string, Deferred.Deferred<Prepared, Failure>>();

  /** Builds belong to the run's scope, so that they outlive the attempt that first asked. */
  constructor(scope: Scope.Scope) {
    this.#scope = scope;
  }

  obtain(recipe: Recipe): Effect.Effect<Prepared, Failure> {
    return Effect.gen({ self: this }, function* () {
      const { provider, environment } = recipe;
      const base = yield* preparing(() => Promise.all([provider.identity(), provider.identity(environment)]));
      let prepared: Prepared = { files: {} };
      for (const layer of recipe.layers) {
        const key = hashValue([provider.name, base, prepared.snapshot, layer.identity]);
        const next: Prepared = yield* this.#shared(
          layer.isForced ? `forced ${key}` : key,
          findOrBuild(recipe, layer, key, prepared.snapshot),
        );
        prepared = { snapshot: next.snapshot, files: { ...prepared.files, ...next.files } };
      }
      return prepared;
    });
  }

  #shared(key: string, build: Effect.Effect<Prepared, Failure>): Effect.Effect<Prepared, Failure> {
    return Effect.gen({ self: this }, function* () {
      const known = this.#builds.get(key);
      if (known) return yield* Deferred.await(known);
      const outcome = Deferred.makeUnsafe<Prepared, Failure>();
      this.#builds.set(key, outcome);
      yield* Effect.forkIn(Deferred.into(build, outcome), this.#scope);
      return yield* Deferred.await(outcome);
    });
  }
}

function preparing<Value>(work: (signal: AbortSignal) => Promise<Value>): Effect.Effect<Value, Failure> {
  return awaiting("sandbox.prepare", work);
}

const findOrBuild = Effect.fnUntraced(function* (recipe: Recipe, layer: Layer, key: string, from: string | undefined) {
  const { provider, environment, slots, feedback } = recipe;
  const note = readNote(key);
  const earlier = yield* preparing(() =>
    nameSnapshot(recipe, key, note.edition, Object.fromEntries(note.files.map((file) => [file, hashInput(file)]))),
  );
  const exists = yield* preparing(async () => provider.snapshots?.has(earlier.snapshot));
  if (exists && !layer.isForced) return earlier;

  feedback.progress({ message: "preparing the sandbox, once for all attempts" });
  const instance = yield* provision({
    provider,
    environment,
    slots,
    feedback,
    snapshot: from,
    isForSnapshot: true,
    timeoutMs: PREPARE_LIMIT_MS,
  });
  const files = yield* runLayer(recipe, layer, instance);
  return yield* preparing(async () => {
    const edition = exists ? randomUUID() : note.edition;
    const built = await nameSnapshot(recipe, key, edition, files);
    await instance.snapshot?.(built.snapshot);
    writeNote(key, { files: Object.keys(files), edition });
    // The replaced snapshot cannot be removed while it is in use. `sandbox prune --snapshots` removes it later.
    if (exists) await provider.snapshots?.remove(earlier.snapshot).catch(() => {});
    return built;
  });
}, Effect.scoped);

/**
 * The snapshot's name includes the image's digest. That is read each time, since the build itself may have pulled the
 * image.
 */
async function nameSnapshot(
  { provider, environment }: Recipe,
  key: string,
  edition: string | undefined,
  files: Prepared["files"],
): Promise<Required<Prepared>> {
  return { snapshot: hashValue([key, files, edition, await provider.imageDigest?.(environment)]), files };
}

function runLayer(recipe: Recipe, { hook }: Layer, instance: Instance): Effect.Effect<Prepared["files"], Failure> {
  const { feedback, experimentId } = recipe;
  const reads = new Reads();
  const run = preparing(async (signal) => {
    const sandbox = createSandbox(instance, { localRoot: process.cwd(), asUpload, signal, feedback });
    await asOwner({ reads }, () => hook(sandbox, { ...feedback, experimentId, signal }));
    return reads.toRecord();
  });
  const message = `preparing the sandbox took over ${PREPARE_LIMIT_MS / 60_000} minutes`;
  const timeout = failure({ code: "timeout", phase: "sandbox.prepare", message });
  return Effect.raceFirst(run, Effect.andThen(elapsed(PREPARE_LIMIT_MS), timeout));
}

const notePath = (key: string): string => join(RESULTS_DIR, ".prepared", `${key}.json`);

/** Without a note, a snapshot that needs one is built again. */
function readNote(key: string): Note {
  try {
    return Schema.decodeUnknownSync(Schema.fromJsonString(Note))(readFileSync(notePath(key), "utf8"));
  } catch {
    return { files: [] };
  }
}

function writeNote(key: string, note: Note): void {
  if (note.files.length === 0 && note.edition === undefined) return;
  mkdirSync(dirname(notePath(key)), { recursive: true });
  writeAtomically(notePath(key), JSON.stringify(note));
}
