import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import type * as Scope from "effect/Scope";
import type * as Semaphore from "effect/Semaphore";
import type { Feedback } from "../core/feedback.ts";
import { hashValue } from "../core/hash.ts";
import { hashInput } from "../project/input-files.ts";
import { Reads, watchReads } from "../project/reads.ts";
import { writeAtomically } from "../core/files.ts";
import { RESULTS_DIR } from "../results/format.ts";
import { createSandbox } from "../sandbox/handle.ts";
import type { Environment, Instance, Provider } from "../sandbox/provider.ts";
import type { PrepareHook } from "../sandbox/spec.ts";
import { failure, toFailure, type Failure } from "./attempt/failure.ts";
import { provision } from "./attempt/provision.ts";

const PREPARE_LIMIT_MS = 60 * 60_000;

/** One step of slow setup. `identity` covers all that decides its outcome, but for the files that it reads. */
export interface Layer {
  hook: PrepareHook;
  identity: unknown;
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

const decodeInputKeys = Schema.decodeUnknownSync(Schema.fromJsonString(Schema.Array(Schema.String)));

/** Builds each snapshot once, however many attempts want it, and finds those of earlier runs. */
export class PreparedImages {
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
      const base = yield* attempting(() => Promise.all([provider.identity(), provider.identity(environment)]));
      let prepared: Prepared = { files: {} };
      for (const layer of recipe.layers) {
        const key = hashValue([provider.name, base, prepared.snapshot, layer.identity]);
        const next: Prepared = yield* this.#shared(key, findOrBuild(recipe, layer, key, prepared.snapshot));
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

function attempting<Value>(work: (signal: AbortSignal) => Promise<Value>): Effect.Effect<Value, Failure> {
  return Effect.tryPromise({ try: work, catch: (thrown) => toFailure(thrown, "sandbox.prepare") });
}

const findOrBuild = Effect.fnUntraced(function* (recipe: Recipe, layer: Layer, key: string, from: string | undefined) {
  const { provider, environment, slots, feedback } = recipe;
  const named = (files: Prepared["files"]): Required<Prepared> => ({ snapshot: hashValue([key, files]), files });
  const earlier = named(Object.fromEntries(filesReadLastTime(key).map((file) => [file, hashInput(file)])));
  if (yield* attempting(async () => provider.snapshots?.has(earlier.snapshot))) return earlier;

  feedback.progress({ message: "preparing the sandbox, once for all attempts" });
  const instance = yield* provision({
    provider,
    environment,
    slots,
    feedback,
    snapshot: from,
    timeoutMs: PREPARE_LIMIT_MS,
  });
  const built = named(yield* runLayer(recipe, layer, instance));
  yield* attempting(async () => {
    await instance.snapshot?.(built.snapshot);
    rememberFilesRead(key, Object.keys(built.files));
  });
  return built;
}, Effect.scoped);

function runLayer(recipe: Recipe, { hook }: Layer, instance: Instance): Effect.Effect<Prepared["files"], Failure> {
  const { feedback, experimentId } = recipe;
  const reads = new Reads();
  const run = attempting(async (signal) => {
    const sandbox = createSandbox(instance, { localRoot: process.cwd(), signal, feedback });
    await watchReads(
      () => reads,
      () => hook(sandbox, { ...feedback, experimentId, signal }),
    );
    return reads.toRecord();
  });
  const message = `preparing the sandbox took over ${PREPARE_LIMIT_MS / 60_000} minutes`;
  const timeout = failure({ code: "timeout", blame: "infrastructure", phase: "sandbox.prepare", message });
  return Effect.timeoutOrElse(run, { duration: PREPARE_LIMIT_MS, orElse: () => Effect.fail(timeout) });
}

// Which files a hook reads is known only once it has run. Without this note, the snapshot is built again.
const notePath = (key: string): string => join(RESULTS_DIR, ".prepared", `${key}.json`);

function filesReadLastTime(key: string): readonly string[] {
  try {
    return decodeInputKeys(readFileSync(notePath(key), "utf8"));
  } catch {
    return [];
  }
}

function rememberFilesRead(key: string, files: string[]): void {
  if (files.length === 0) return;
  mkdirSync(dirname(notePath(key)), { recursive: true });
  writeAtomically(notePath(key), JSON.stringify(files));
}
