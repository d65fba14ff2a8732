import { groupBy, once } from "../core/collections.ts";
import { prefixesOf } from "../core/ids.ts";
import { compareText } from "../core/json.ts";
import { standingOf, type StoredResult } from "../core/result.ts";
import type { PlannedPlace, StoredPlan, StoredStop } from "./format.ts";

export interface Answer {
  result: StoredResult;
  locator: string;
}

/** One snapshot, or a run under way. Its methods may have to read the disk, so they are called only when needed. */
export interface PastRun<Attempt> {
  earlyExit: boolean;
  /** False when it surely selected none of these evals. */
  maySelect(evalIds: ReadonlySet<string>): boolean;
  plan(): StoredPlan;
  attempts(): readonly Attempt[];
}

export type Place = Pick<PlannedPlace, "eval" | "attempt">;

/** A place that has no current attempt. */
export type Gap = Pick<PlannedPlace, "eval" | "attempt" | "outOfDate" | "replayable">;

export interface Current<Attempt> {
  /** In order of eval and attempt. */
  attempts: Attempt[];
  /** For how many of them the newest run called the agent. */
  made: number;
  missing: Gap[];
  /** The experiment's evals that no run has selected. */
  notRun: string[];
  /** Those of them that are really files, which no run has loaded. Each may hold more than one eval. */
  unloaded?: string[];
  /** The places that `--stop-when-sure` left empty, and what the newest such run stored of its stop. */
  notNeeded?: Place[];
  stop?: StoredStop;
}

/** A place, with what the run that last selected it has there. `age` counts runs back from the newest. */
interface Slot<Attempt> extends Gap {
  age: number;
  plan: StoredPlan;
  answer?: Attempt;
  standIn?: string;
  isNotNeeded?: boolean;
}

/**
 * An experiment's current results: the attempts that answer the questions of its newest plan. `runs` are newest first.
 * A replay asks no question of its own. It only takes the place of the attempt that it graded again.
 */
export function currentResults<Attempt extends Answer>(
  runs: readonly PastRun<Attempt>[],
  wanted: (evalId: string) => boolean = () => true,
): Current<Attempt> {
  const newest = runs.find((run) => !isReplay(run.plan())) ?? runs[0];
  if (!newest) return { attempts: [], made: 0, missing: [], notRun: [] };
  const { evals, unloaded } = knownEvals(runs.slice(runs.indexOf(newest)));
  const open = new Set(evals.filter(wanted));
  const slots: Slot<Attempt>[] = [];
  const replays: Slot<Attempt>[] = [];
  for (const [age, run] of runs.entries()) {
    if (open.size === 0) break;
    if (!run.maySelect(open)) continue;
    const found = slotsOf(run, age, open);
    const isOverlay = run !== newest && isReplay(run.plan());
    for (const slot of found) (isOverlay ? replays : slots).push(slot);
    if (!isOverlay) for (const slot of found) open.delete(slot.eval);
  }
  fillWithStandIns(slots, runs);
  retireOutOfDate(slots, runs, newest);
  applyReplays(slots, replays);
  const files = unloaded.filter(wanted);
  return { ...toCurrent(slots, [...open, ...files]), ...(files.length > 0 && { unloaded: files }) };
}

/** The newest run says which evals there are. Of files that it did not load, a run that was merged in since may know. */
function knownEvals(runs: readonly PastRun<unknown>[]): { evals: string[]; unloaded: string[] } {
  const { evals = [], unloaded = [] } = runs[0]?.plan() ?? {};
  const [known, open] = [[...evals], new Set(unloaded)];
  for (const run of runs.slice(1)) {
    if (open.size === 0) break;
    const found = groupBy(isReplay(run.plan()) ? [] : run.plan().evals, (id) =>
      prefixesOf(id).findLast((prefix) => open.has(prefix)),
    );
    for (const [file, ids] of found) if (file !== undefined && open.delete(file)) for (const id of ids) known.push(id);
  }
  return { evals: known, unloaded: [...open] };
}

/** A replay that errored without the agent to blame has no verdict, so it does not replace its original. */
export function isVoidReplay(result: StoredResult): boolean {
  return result.replayOf !== undefined && standingOf(result) === "unknown";
}

/** The locator of the attempt in which the agent really ran. */
export function originOf({ result, locator }: Answer): string {
  return result.replayOf ?? locator;
}

export function placeKey(evalId: string, attempt: number): string {
  return `${attempt} ${evalId}`;
}

const keyOf = (gap: Gap): string => placeKey(gap.eval, gap.attempt);

const isReplay = ({ places }: StoredPlan): boolean => places[0]?.action === "replay";

/** A place is not missing if early exit made it needless, or if it is another shard's and has no earlier attempt. */
function slotsOf<Attempt extends Answer>(run: PastRun<Attempt>, age: number, open: Set<string>): Slot<Attempt>[] {
  const plan = run.plan();
  const places = plan.places.filter((place) => open.has(place.eval));
  const attempts = places.length > 0 ? run.attempts() : [];
  const held = new Map(attempts.map((each) => [placeKey(each.result.id, each.result.attempt), each]));
  const passes = run.earlyExit ? attempts.filter(({ result }) => result.verdict === "passed") : [];
  const exited = new Set(passes.map(({ result }) => result.id));
  return places.flatMap((place) => {
    const { attempt, standIn, outOfDate, replayable } = place;
    const answer = held.get(keyOf(place));
    const isNotAsked = place.action === "omit" || (place.action === "other-shard" && !standIn && !outOfDate);
    if (!answer && (isNotAsked || exited.has(place.eval))) return [];
    if (!answer && place.action === "not-needed") return { eval: place.eval, attempt, age, plan, isNotNeeded: true };
    return { eval: place.eval, attempt, standIn, outOfDate, replayable, age, plan, answer };
  });
}

/** For a run that was cut short, or is one shard. */
function fillWithStandIns<Attempt extends Answer>(slots: Slot<Attempt>[], runs: readonly PastRun<Attempt>[]): void {
  const empty = slots.filter(({ answer, standIn }) => !answer && standIn);
  const found = lookUp(
    runs,
    empty.map((slot) => ({ eval: slot.eval, attempt: slot.attempt, locator: slot.standIn })),
  );
  for (const slot of empty) slot.answer = found.get(keyOf(slot));
}

export type Address = Pick<PlannedPlace, "eval" | "attempt" | "locator">;

/** The newest copy of each of these attempts, by `placeKey`. */
export function lookUp<Attempt extends Answer>(
  runs: readonly PastRun<Attempt>[],
  addresses: Address[],
): Map<string, Attempt> {
  const waiting = new Map(addresses.map((address) => [keyOf(address), address.locator]));
  const found = new Map<string, Attempt>();
  for (const run of runs) {
    if (waiting.size === 0) break;
    if (!run.plan().places.some((place) => place.locator && waiting.get(keyOf(place)) === place.locator)) continue;
    for (const attempt of run.attempts()) {
      const key = placeKey(attempt.result.id, attempt.result.attempt);
      if (waiting.get(key) === attempt.locator && waiting.delete(key)) found.set(key, attempt);
    }
  }
  return found;
}

/** Drops the out-of-date attempts of evals that the newest run did not select. */
function retireOutOfDate(slots: Slot<Answer>[], runs: readonly PastRun<Answer>[], newest: PastRun<Answer>): void {
  const unselected = slots.filter(({ plan }) => plan !== newest.plan());
  const holds = isCurrentUnder(newest);
  const replayableSlots = unselected.filter(({ answer, replayable }) => !answer && replayable);
  const records = lookUp(
    runs,
    replayableSlots.map((slot) => ({ eval: slot.eval, attempt: slot.attempt, locator: slot.outOfDate })),
  );
  const retired = new Set<string>();
  for (const slot of unselected) {
    const attempt = slot.answer ?? records.get(keyOf(slot));
    if (attempt && holds(attempt, slot.plan)) continue;
    if (slot.answer) retired.add(slot.eval);
    Object.assign(slot, { outOfDate: slot.answer?.locator ?? slot.outOfDate, replayable: false, answer: undefined });
  }
  // A stop goes out of date with the attempts that it rested on.
  for (const slot of unselected) slot.isNotNeeded &&= !retired.has(slot.eval);
}

/**
 * Whether an attempt of an earlier plan has the newest run's inputs. That run says so of the attempts that it saw. Those
 * that were merged in later need the same settings, and none that the newest run's own attempts lack.
 */
function isCurrentUnder(newest: PastRun<Answer>): (attempt: Answer, plan: StoredPlan) => boolean {
  const { inputs, unselected } = newest.plan();
  const [current, outOfDate] = [new Set(unselected?.current), new Set(unselected?.outOfDate)];
  const newestInputs = once(() => new Set(newest.attempts().flatMap(inputsBeyondPlan)));
  return (attempt, plan) => {
    if (current.has(originOf(attempt))) return true;
    if (outOfDate.has(originOf(attempt)) || plan.inputs !== inputs) return false;
    // A plan that was inferred saw nothing, so its settings are all that there is to go by.
    return !unselected || inputsBeyondPlan(attempt).every((input) => newestInputs().has(input));
  };
}

function inputsBeyondPlan({ result }: Answer): string[] {
  const { agentFiles = {}, judge, user, prices, image } = result.inputs ?? {};
  const settings = { judge: result.assertions.some((each) => each.judge) ? judge : user, prices, image };
  return [...Object.entries(agentFiles), ...Object.entries(settings)].flatMap(([name, hash]) =>
    hash === undefined ? [] : `${hash} ${name}`,
  );
}

function applyReplays<Attempt extends Answer>(slots: Slot<Attempt>[], replays: Slot<Attempt>[]): void {
  const byPlace = groupBy(replays.toReversed(), keyOf);
  for (const slot of byPlace.size > 0 ? slots : []) {
    const lineage = new Set(slot.answer ? [slot.answer.locator, originOf(slot.answer)] : []);
    if (!slot.answer && slot.replayable && slot.outOfDate) lineage.add(slot.outOfDate);
    for (const { answer, standIn = "", age } of byPlace.get(keyOf(slot)) ?? []) {
      if (!answer || age > slot.age || isVoidReplay(answer.result)) continue;
      if (!lineage.has(standIn) && !lineage.has(originOf(answer))) continue;
      lineage.add(answer.locator);
      Object.assign(slot, { answer, age, standIn: undefined });
    }
  }
}

function toCurrent<Attempt extends Answer>(slots: Slot<Attempt>[], notRun: string[]): Current<Attempt> {
  // Before they are sorted, the newest run's come first.
  const stop = slots.find(({ plan }) => plan.stop)?.plan.stop;
  slots.sort((a, b) => compareText(a.eval, b.eval) || a.attempt - b.attempt);
  const isMade = ({ answer, age, standIn }: Slot<Attempt>): boolean =>
    answer !== undefined &&
    age === 0 &&
    answer.locator !== standIn &&
    !answer.result.artifactBase &&
    !answer.result.replayOf;
  return {
    attempts: slots.flatMap(({ answer }) => answer ?? []),
    made: slots.filter(isMade).length,
    missing: slots
      .filter((slot) => !slot.answer && !slot.isNotNeeded)
      .map(({ eval: id, attempt, outOfDate, replayable }) => ({ eval: id, attempt, outOfDate, replayable })),
    notRun,
    ...(stop && {
      stop,
      notNeeded: slots.filter((slot) => slot.isNotNeeded).map(({ eval: id, attempt }) => ({ eval: id, attempt })),
    }),
  };
}

/** The plan of a run that has stopped without these attempts. No earlier attempt stands in for them. */
export function withStop(plan: StoredPlan, notNeeded: readonly Place[], stop: StoredStop): StoredPlan {
  const spared = new Set(notNeeded.map(keyOf));
  const places = plan.places.map((place): PlannedPlace =>
    spared.has(keyOf(place)) ? { eval: place.eval, attempt: place.attempt, action: "not-needed" } : place,
  );
  return { ...plan, places, stop };
}
