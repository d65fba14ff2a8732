import * as Effect from "effect/Effect";
import { shellWord } from "../../core/text.ts";
import { counterpartOf, withoutShared } from "../../results/comparison.ts";
import { placeKey, type Place } from "../../results/current.ts";
import type { Both, Side } from "../../results/side.ts";
import { lookAt, ruleOf } from "../../results/stopped.ts";
import type { ExperimentInfo, Stop } from "../events.ts";
import type { Job } from "../job.ts";
import type { Stopping } from "../plan/baseline.ts";
import type { RunFold } from "../report/fold.ts";
import type { RunServices } from "../services.ts";
import type { Sink } from "../store/sink.ts";
import type { Lane } from "./lane.ts";

/** One experiment of a run that stops when sure. */
export interface OpenExperiment {
  info: ExperimentInfo;
  lane: Lane<Job>;
  sink: Sink;
}

interface HeldExperiment extends OpenExperiment {
  /** The jobs that the rule has not asked for, by `placeKey`. */
  held: Map<string, Job>;
}

/** A baseline and a candidate, with their results so far. A stored baseline has no `entry`. */
type Pair = Both<{ side: Side; entry?: HeldExperiment }>;

interface Rounds {
  stopping: Stopping;
  /** Has heard every event of the run, as the supervisor's has. */
  fold: RunFold;
  /** Runs until the lanes are empty. */
  drain: Effect.Effect<void>;
  emit: RunServices["emit"];
}

/** Holds the lanes' jobs back, lets through those that the rule asks for, and notes the rest as not needed. */
export const runInRounds = Effect.fnUntraced(function* (openExperiments: OpenExperiment[], rounds: Rounds) {
  const entries = openExperiments.map(holdBack);
  for (;;) {
    yield* rounds.drain;
    const pairs = pairsOf(entries, rounds);
    const wanted = pairs.flatMap((pair) => wantedIn(pair, rounds.stopping));
    if (wanted.length === 0) return entries.forEach((entry) => conclude(entry, pairs, rounds));
    for (const entry of entries)
      release(
        entry,
        wanted.filter((place) => place.entry === entry),
      );
  }
});

/** Takes the lane's jobs out of its queue. Jobs that only ask the judge stay, since their agent is paid for already. */
function holdBack(experiment: OpenExperiment): HeldExperiment {
  const jobs = experiment.lane.withdraw((job) => !job.isRegrade);
  return { ...experiment, held: new Map(jobs.map((job) => [placeKey(job.evalId, job.ref.attempt), job])) };
}

/** A candidate that has no counterpart in the baseline is paired with no results, so the rule never stops it. */
function pairsOf(entries: HeldExperiment[], { stopping, fold }: Rounds): Pair[] {
  const { baseline: name, stored } = stopping;
  const all = entries.map((entry) => ({ entry, side: fold.sideIf(entry.info, stopOf(entry, stopping)) }));
  const running = stored ? undefined : all.find(({ entry }) => entry.info.id === name);
  const candidates = all.filter((each) => each !== running);
  const sides = candidates.map(({ side }) => side);
  return candidates.map((candidate) => {
    const side = counterpartOf(candidate.side, stored ?? [], sides) ?? { label: name, experimentId: name, results: [] };
    return { baseline: running ?? { side }, candidate };
  });
}

function wantedIn(pair: Pair, stopping: Stopping): (Place & { entry?: HeldExperiment })[] {
  const [baseline, candidate] = [pair.baseline.side, pair.candidate.side];
  const evidence = withoutShared(candidate.results, baseline.results);
  const { wanted } = lookAt({ baseline, candidate, evidence }, stopping);
  return wanted.map((place) => ({ ...place, entry: pair[place.arm].entry }));
}

/**
 * Queues the held jobs at these places. A lane that is over gets all its jobs and drops them, so that they count as
 * missing and not as needless.
 */
function release({ lane, held }: HeldExperiment, places: Place[]): void {
  const keys = new Set(places.map((place) => placeKey(place.eval, place.attempt)));
  const released = [...held].filter(([key]) => keys.has(key) || (keys.size > 0 && lane.isOver));
  for (const [key] of released) held.delete(key);
  lane.enqueue(released.map(([, job]) => job));
}

function conclude(entry: HeldExperiment, pairs: Pair[], { stopping, emit }: Rounds): void {
  const { info, held, sink } = entry;
  const { notNeeded, stop } = stopOf(entry, stopping);
  const baseline = pairs.find(({ candidate }) => candidate.entry === entry)?.baseline.side;
  const rule = baseline && ruleOf(baseline, [...new Set(info.places.map((place) => place.eval))], stopping);
  const stopped = { notNeeded, stop: { ...stop, rule } };
  sink.stop(stopped);
  for (const { ref } of held.values()) emit({ type: "attempt:drop", attempt: ref, reason: "not-needed" });
  emit({ type: "stopped", experimentId: info.id, ...stopped });
}

function stopOf({ info, held }: HeldExperiment, { sameRun }: Stopping): Stop {
  const words = ["niceeval", "run", info.id, ...sameRun, "--runs", String(info.runs)];
  return {
    notNeeded: Array.from(held.values(), ({ ref }) => ({ eval: ref.evalId, attempt: ref.attempt })),
    stop: { complete: words.map(shellWord).join(" ") },
  };
}
