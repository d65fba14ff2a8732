import { posix } from "node:path";
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import type { FileChange } from "../../core/changes.ts";
import { sha256 } from "../../core/hash.ts";
import type { Instance } from "../../sandbox/provider.ts";
import { unpackTar } from "../../sandbox/tar.ts";
import { applyChanges, readWorkspace, replaceInWorkspace } from "../../sandbox/workspace.ts";
import type { SandboxChoice } from "../experiment.ts";
import type { Failure } from "./failure.ts";
import { addTeardownHooks, setUpSandbox, Teardown } from "./hooks.ts";
import { applyLayers, layersOf, snapshotOf } from "./layers.ts";
import { orderFor } from "./open-workspace.ts";
import { provision } from "./provision.ts";
import type { Attempt, TimingParent } from "./state.ts";
import type { Workspace } from "./workspace.ts";

const MAX_NAMED_PATHS = 20;

/** A fresh sandbox from the attempt's spec, with a copy of its workspace. It takes no attempt's slot, so it cannot deadlock. */
export const openCopy = Effect.fnUntraced(function* (
  site: { attempt: Attempt; parent: TimingParent },
  choice: SandboxChoice,
  workspace: Workspace,
  protect: readonly string[],
): Effect.fn.Return<Instance, Failure, Scope.Scope> {
  const { attempt, parent } = site;
  const layers = layersOf(attempt, choice, false);
  const isCached = layers.length > 0 && choice.provider.snapshots !== undefined;
  const snapshot = isCached ? yield* snapshotOf(attempt, choice, layers) : undefined;
  const instance = yield* provision({ ...orderFor(attempt, choice), snapshot });
  if (!isCached) yield* applyLayers(attempt, instance, parent, layers);

  const hooks = { attempt, instance, parent, side: "agent" } as const;
  const teardown = new Teardown();
  yield* Effect.addFinalizer(() => teardown.run(hooks));
  addTeardownHooks(attempt, choice.spec, teardown);
  yield* setUpSandbox(hooks, choice.spec, teardown);

  const changed = yield* attempt.await(() => copyWorkspace(workspace, instance, protect), "sandbox.setup");
  const touched = attempt.recording.turns.flatMap(({ changes }) => changes?.files.map(({ path }) => path) ?? []);
  reportTampering(attempt, [...new Set([...touched.filter(isUnder(protect)), ...changed])].sort());
  return instance;
});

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

const isUnder = (roots: readonly string[]) => (path: string) =>
  roots.some((root) => path === root || path.startsWith(`${root}/`));

/** Resolves to the protected paths at which the agent's workspace differs from the copy. */
async function copyWorkspace(workspace: Workspace, copy: Instance, protect: readonly string[]): Promise<string[]> {
  const { authored } = workspace;
  const pristine = authored && protect.length > 0 ? await readWorkspace(copy, protect) : undefined;
  const archive = await readWorkspace(workspace.instance);
  await replaceInWorkspace(copy, archive);
  if (!authored || !pristine) return [];
  await replaceInWorkspace(copy, pristine, protect);
  const own = [...authored].flatMap(([path, after]): FileChange[] => (isUnder(protect)(path) ? [{ path, after }] : []));
  await applyChanges(copy, own);
  const [theirs, ours] = [hashesIn(archive, protect), hashesIn(await readWorkspace(copy, protect), protect)];
  return [...theirs.keys(), ...ours.keys()].filter((path) => theirs.get(path) !== ours.get(path));
}

function hashesIn(archive: Uint8Array, roots: readonly string[]): Map<string, string> {
  const entries = unpackTar(archive).map((entry) => ({ ...entry, path: posix.normalize(entry.path) }));
  const files = entries.filter(({ kind, path }) => kind !== "folder" && isUnder(roots)(path));
  return new Map(files.map(({ path, kind, bytes }) => [path, `${kind}:${sha256(bytes)}`]));
}

function reportTampering(attempt: Attempt, paths: string[]): void {
  if (paths.length === 0) return;
  const more = paths.length > MAX_NAMED_PATHS ? ` and ${paths.length - MAX_NAMED_PATHS} more` : "";
  const named = paths.slice(0, MAX_NAMED_PATHS);
  const message = `the agent changed protected paths, which were restored for grading: ${named.join(", ")}${more}`;
  attempt.warn("protected-path-changed", message, { paths: named });
}
