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
export interface Entrant {
  info: ExperimentInfo;
  lane: Lane<Job>;
  sink: Sink;
}

interface Holder extends Entrant {
  /** The jobs that the rule has not asked for, by `placeKey`. */
  held: Map<string, Job>;
}

/** A side as it stands now. A stored one has no holder. */
type Contest = Both<{ side: Side; holder?: Holder }>;

interface Rounds {
  stopping: Stopping;
  /** Has heard every event of the run, as the supervisor's has. */
  fold: RunFold;
  /** Runs until the lanes are empty. */
  drain: Effect.Effect<void>;
  emit: RunServices["emit"];
}

/** Holds the lanes' jobs back, lets through those that the rule asks for, and notes the rest as not needed. */
export const runInRounds = Effect.fnUntraced(function* (entrants: Entrant[], rounds: Rounds) {
  const holders = entrants.map(holdBack);
  for (;;) {
    yield* rounds.drain;
    const contests = contestsOf(holders, rounds);
    const wanted = contests.flatMap((contest) => wantedIn(contest, rounds.stopping));
    if (wanted.length === 0) return holders.forEach((holder) => conclude(holder, contests, rounds));
    for (const holder of holders)
      release(
        holder,
        wanted.filter((place) => place.holder === holder),
      );
  }
});

/** Where only the judge is asked, the agent is paid for already, so that goes ahead. */
function holdBack(entrant: Entrant): Holder {
  const jobs = entrant.lane.withdraw((job) => !job.isRegrade);
  return { ...entrant, held: new Map(jobs.map((job) => [placeKey(job.evalId, job.ref.attempt), job])) };
}

/** A candidate with no counterpart stands against nothing, so the rule never stops it. */
function contestsOf(holders: Holder[], { stopping, fold }: Rounds): Contest[] {
  const { baseline: name, stored } = stopping;
  const all = holders.map((holder) => ({ holder, side: fold.sideIf(holder.info, stopOf(holder, stopping)) }));
  const running = stored ? undefined : all.find(({ holder }) => holder.info.id === name);
  const candidates = all.filter((each) => each !== running);
  const sides = candidates.map(({ side }) => side);
  return candidates.map((candidate) => {
    const side = counterpartOf(candidate.side, stored ?? [], sides) ?? { label: name, experimentId: name, results: [] };
    return { baseline: running ?? { side }, candidate };
  });
}

function wantedIn(contest: Contest, stopping: Stopping): (Place & { holder?: Holder })[] {
  const [baseline, candidate] = [contest.baseline.side, contest.candidate.side];
  const evidence = withoutShared(candidate.results, baseline.results);
  const { wanted } = lookAt({ baseline, candidate, evidence }, stopping);
  return wanted.map((place) => ({ ...place, holder: contest[place.arm].holder }));
}

/** A lane that can run no more gets all that is held, to drop it: those attempts are missing, and not needless. */
function release({ lane, held }: Holder, places: Place[]): void {
  const keys = new Set(places.map((place) => placeKey(place.eval, place.attempt)));
  const released = [...held].filter(([key]) => keys.has(key) || (keys.size > 0 && lane.isOver));
  for (const [key] of released) held.delete(key);
  lane.enqueue(released.map(([, job]) => job));
}

function conclude(holder: Holder, contests: Contest[], { stopping, emit }: Rounds): void {
  const { info, held, sink } = holder;
  const { notNeeded, stop } = stopOf(holder, stopping);
  const baseline = contests.find(({ candidate }) => candidate.holder === holder)?.baseline.side;
  const rule = baseline && ruleOf(baseline, [...new Set(info.places.map((place) => place.eval))], stopping);
  const stopped = { notNeeded, stop: { ...stop, rule } };
  sink.stop(stopped);
  for (const { ref } of held.values()) emit({ type: "attempt:drop", attempt: ref, reason: "not-needed" });
  emit({ type: "stopped", experimentId: info.id, ...stopped });
}

function stopOf({ info, held }: Holder, { sameRun }: Stopping): Stop {
  const words = ["niceeval", "run", info.id, ...sameRun, "--runs", String(info.runs)];
  return {
    notNeeded: Array.from(held.values(), ({ ref }) => ({ eval: ref.evalId, attempt: ref.attempt })),
    stop: { complete: words.map(shellWord).join(" ") },
  };
}
