import { posix } from "node:path";
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import type { ChosenFiles } from "../../authoring/host.ts";
import type { TrackedWorkspace } from "../../sandbox/ledger/tracked-workspace.ts";
import type { Instance } from "../../sandbox/provider.ts";
import { readFilesWithout, replaceFiles } from "../../sandbox/workspace.ts";
import type { SandboxChoice } from "../experiment.ts";
import type { Provide } from "../sandboxes/keep.ts";
import { applyLayers, layersOf, snapshotOf } from "../sandboxes/layers.ts";
import type { Attempt } from "./context.ts";
import { awaiting, type Failure } from "./failure.ts";
import { addTeardownHooks, setUpSandbox, Teardown } from "./hooks.ts";
import { orderFor } from "./sandbox.ts";
import type { Timed } from "./timeline.ts";

const MAX_NAMED_PATHS = 20;

/** A fresh sandbox from the attempt's spec, which `fill` gives a copy of its workspace. It takes no attempt's slot, so it cannot deadlock. */
export const openCopy = Effect.fnUntraced(function* (
  site: { attempt: Attempt; parent: Timed; provide: Provide },
  choice: SandboxChoice,
  fill: (copy: Instance) => Promise<void>,
): Effect.fn.Return<Instance, Failure, Scope.Scope> {
  const { attempt, parent, provide } = site;
  const layers = layersOf(attempt, choice, false);
  const isCached = layers.length > 0 && choice.provider.snapshots !== undefined;
  const snapshot = isCached ? yield* snapshotOf(attempt, choice, layers) : undefined;
  const instance = yield* provide({ ...orderFor(attempt, choice), snapshot });
  const hooks = { attempt, instance, parent, side: "agent" } as const;
  if (!isCached) yield* applyLayers(hooks, layers);

  const teardown = new Teardown();
  yield* Effect.addFinalizer(() => teardown.run(hooks));
  addTeardownHooks(attempt, choice.spec, teardown);
  yield* setUpSandbox(hooks, choice.spec, teardown);

  yield* awaiting("sandbox.setup", () => fill(instance));
  return instance;
});

/**
 * Writes the chosen files into a fresh sandbox. A file that cannot be read or written is blamed on the agent, as when
 * the whole workspace is copied.
 */
export async function copyChosenFiles(
  workspace: TrackedWorkspace,
  copy: Instance,
  { without, choose }: ChosenFiles,
): Promise<void> {
  const guarded = <Value>(instance: Instance, work: Promise<Value>): Promise<Value> =>
    workspace.copyForEval(instance).guardListing?.(work) ?? work;
  const files = await guarded(workspace.instance, readFilesWithout(workspace.instance, without));
  await guarded(copy, replaceFiles(copy, choose(files)));
}

/** Relative to the workdir, and without a final slash. */
export function protectedPaths(protect: unknown, workdir: string): string[] {
  if (!Array.isArray(protect) || !protect.every((path) => typeof path === "string")) {
    throw new TypeError('`protect` must be a list of paths, such as ["test", "package.json"]');
  }
  return protect.map((path) => {
    const relative = posix.relative(workdir, posix.resolve(workdir, path));
    if (path.includes("*")) throw new TypeError(`\`protect\` takes files and folders, not patterns such as ${path}`);
    if (/^(\.\.(\/|$)|$)/.test(relative))
      throw new TypeError(`\`protect\` takes paths inside the workspace, unlike ${path}`);
    return relative;
  });
}

export function reportTampering(attempt: Attempt, paths: string[]): void {
  if (paths.length === 0) return;
  const more = paths.length > MAX_NAMED_PATHS ? ` and ${paths.length - MAX_NAMED_PATHS} more` : "";
  const named = paths.slice(0, MAX_NAMED_PATHS);
  const message = `the agent changed protected paths, which were restored for grading: ${named.join(", ")}${more}`;
  attempt.journal.warn("protected-path-changed", message, { paths: named });
}
