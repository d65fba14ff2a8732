import { groupBy } from "../core/collections.ts";
import type { Catalog, Entry } from "./catalog.ts";
import type { StoredAttempt, StoredSnapshot } from "./stored-attempt.ts";

/** Leaves out evals that the last run of the whole experiment no longer had. `snapshots` are newest first. */
export function withoutRetired(evalIds: string[], snapshots: readonly StoredSnapshot[]): string[] {
  const lastWhole = snapshots.findIndex(({ meta }) => meta.experiment?.hasAllEvals);
  const lists = snapshots.slice(0, lastWhole + 1).map(({ meta }) => meta.experiment?.selectedEvalIds);
  if (lastWhole < 0 || lists.includes(undefined)) return evalIds;
  const alive = new Set(lists.flat());
  return evalIds.filter((id) => alive.has(id));
}

/** An eval's attempts as they stand: those of its newest snapshot, with later replays in place of their originals. */
export function currentAttemptsOf(catalog: Catalog, evalId: string): StoredAttempt[] {
  const entries = catalog.entriesOf(evalId);
  const snapshots = [
    ...groupBy(
      entries.filter((entry) => !entry.void),
      (entry) => entry.snapshot,
    ).values(),
  ];
  const newestRun = snapshots.findIndex((group) => group.some((entry) => !entry.replayOf || entry.carried));
  const places = new Map(snapshots[newestRun]?.map((entry) => [entry.attempt, entry]));
  fillGaps(catalog, places, snapshots.slice(newestRun + 1).flat());
  const replays = (newestRun < 0 ? snapshots : snapshots.slice(0, newestRun)).flat().reverse();
  for (const replay of replays) {
    const standing = places.get(replay.attempt);
    if (!standing || originOf(standing, entries) === originOf(replay, entries)) places.set(replay.attempt, replay);
  }
  const chosen =
    places.size > 0 ? [...places.values()] : entries.filter((entry) => entry.snapshot === entries[0]?.snapshot);
  return chosen.sort((a, b) => a.attempt - b.attempt).flatMap((entry) => catalog.load(entry) ?? []);
}

/** A run that was cut short, or is one shard, lacks planned attempts. Older ones with the same inputs stand in. */
function fillGaps(catalog: Catalog, places: Map<number, Entry>, older: Entry[]): void {
  const [first] = places.values();
  const plan = first && older.length > 0 ? catalog.snapshot(first.snapshot)?.meta.experiment : undefined;
  if (!first?.fingerprint || !plan || places.size >= plan.runs) return;
  if (plan.earlyExit && [...places.values()].some((entry) => catalog.load(entry)?.result.verdict === "passed")) return;
  for (const entry of older) {
    const isGap = entry.attempt < plan.runs && !places.has(entry.attempt);
    if (isGap && entry.fingerprint === first.fingerprint) places.set(entry.attempt, entry);
  }
}

/** The locator of the attempt in which the agent really ran. Entries are newest first, so one pass follows a chain. */
function originOf(entry: Entry, entries: readonly Entry[]): string {
  let origin = entry.replayOf ?? entry.locator;
  for (const { locator, replayOf } of entries) if (locator === origin && replayOf) origin = replayOf;
  return origin;
}
