import { existsSync } from "node:fs";
import { UsageError } from "../core/errors.ts";
import { nearest, selects } from "../core/ids.ts";
import type { Current } from "./current.ts";
import { shown } from "./disk.ts";
import { RESULTS_DIR, type Warn } from "./format.ts";
import { decodeAttemptLocator } from "./locator.ts";
import { openStore, type Store } from "./store.ts";
import type { StoredAttempt } from "./stored-attempt.ts";

/** Which stored results a command is about, as the user typed it. */
export interface Query {
  /** Eval prefixes, or one locator. */
  targets: readonly string[];
  /** Ids or folders, joined by commas. */
  experiment?: string;
  /** A results folder or a snapshot. */
  run?: string;
}

export interface Selected {
  store: Store;
  /** Set when the query is a locator. */
  attempt?: StoredAttempt;
  /** The current results of each experiment that has any of the wanted evals. */
  experiments: Map<string, Current<StoredAttempt>>;
  wanted: (evalId: string) => boolean;
}

/** Throws a `UsageError` for a part of the query that selects nothing. */
export function select({ targets, experiment, run }: Query, warn: Warn): Selected {
  if (run !== undefined && !existsSync(run))
    throw new UsageError(`--run ${run} does not exist`, "Name a results folder or a snapshot.");
  const store = openStore(run ?? RESULTS_DIR, warn);
  const locator = targets.find(
    (target) => target.startsWith("@") && (!target.includes("/") || decodeAttemptLocator(target).valid),
  );
  if (locator) {
    if (targets.length > 1)
      throw new UsageError(
        `${locator} names one attempt, and takes no other target`,
        "Give one locator, or eval prefixes.",
      );
    const attempt = store.find(locator);
    return {
      store,
      attempt,
      experiments: new Map([
        [attempt.snapshot.meta.experimentId, { attempts: [attempt], made: 1, missing: [], notRun: [] }],
      ]),
      wanted: () => true,
    };
  }
  const prefixes = experiment?.split(",") ?? [];
  requireMatches("experiment", prefixes, store.experimentIds(), () => store.experimentIds(), store);
  const ids = store.experimentIds().filter(anyOf(prefixes));
  const wanted = anyOf(targets);
  const current = ids.map((id) => [id, store.current(id, wanted)] as const);
  const everything = (): string[] => ids.flatMap((id) => evalIdsOf(store.current(id)));
  requireMatches(
    "eval",
    targets,
    current.flatMap(([, results]) => evalIdsOf(results)),
    everything,
    store,
  );
  return {
    store,
    wanted,
    experiments: new Map(current.filter(([, results]) => evalIdsOf(results).length > 0 || targets.length === 0)),
  };
}

export function attemptsOf({ experiments }: Selected): StoredAttempt[] {
  return [...experiments.values()].flatMap(({ attempts }) => attempts);
}

function evalIdsOf({ attempts, missing, notRun }: Current<StoredAttempt>): string[] {
  return [...attempts.map(({ result }) => result.id), ...missing.map((gap) => gap.eval), ...notRun];
}

function anyOf(prefixes: readonly string[]): (id: string) => boolean {
  return (id) => prefixes.length === 0 || prefixes.some((prefix) => selects(prefix, id));
}

function requireMatches(
  noun: string,
  prefixes: readonly string[],
  found: string[],
  known: () => string[],
  store: Store,
): void {
  const unmatched = prefixes.find((prefix) => !found.some((id) => selects(prefix, id)));
  if (unmatched === undefined) return;
  throw new UsageError(`no ${noun} in ${shown(store.root)} matches "${unmatched}"`, remedyFor(unmatched, known, store));
}

function remedyFor(unmatched: string, known: () => string[], store: Store): string {
  if (store.experimentIds().some((id) => selects(unmatched, id)))
    return `That is an experiment. Write --experiment ${unmatched}`;
  const suggestions = nearest(unmatched, known());
  return suggestions.length > 0 ? `Nearest: ${suggestions.join(", ")}` : "Make some with `niceeval run`.";
}
