import { groupBy } from "../../core/collections.ts";
import type { EvalResult } from "../../core/result.ts";
import { currentResults, withStop, type Current, type Gap } from "../../results/current.ts";
import { toSide, type Side } from "../../results/side.ts";
import {
  noteFinished,
  type DropReason,
  type ExperimentInfo,
  type FinishedAttempt,
  type RunEvent,
  type RunInfo,
  type Stop,
} from "../events.ts";
import { inReportOrder } from "./order.ts";
import type { RunReport, Undone } from "./report.ts";

export type RunFacts = Omit<RunReport, "outcome" | "reasons" | "exitCode">;

const FAULTS = new Set(["results-unwritable", "late-fault"]);

/** Collects a run's events, so that its report can be made however the run ends. */
export class RunFold {
  run: RunInfo | undefined;
  readonly snapshots: RunReport["snapshots"] = [];
  /** Faults of the run itself, such as results that could not be stored. */
  readonly faults: string[] = [];
  remarks: string[] = [];
  readonly #attempts: FinishedAttempt[] = [];
  readonly #drops = new Map<string, DropReason>();
  readonly #stops = new Map<string, Stop>();

  apply(event: RunEvent): void {
    if (event.type === "run:start") this.run = event.run;
    if (event.type === "snapshot") this.snapshots.push({ experimentId: event.experimentId, dir: event.dir });
    if (event.type === "remarks") this.remarks = event.lines;
    if (event.type === "stopped") this.#stops.set(event.experimentId, event);
    if (event.type === "attempt:drop") {
      const { experimentId, evalId, attempt } = event.attempt;
      this.#drops.set(JSON.stringify([experimentId, evalId, attempt]), event.reason);
    }
    noteFinished(this.#attempts, event);
    if (event.type === "notice" && FAULTS.has(event.code)) this.faults.push(event.message);
  }

  /** `cutShort` is why the attempts that were never heard of have no result. */
  facts(run: RunInfo, cutShort: "interrupted" | "crashed"): RunFacts {
    const completedAt = new Date().toISOString();
    const byExperiment = groupBy(this.#attempts, ({ result }) => result.experimentId);
    const currents = run.experiments.map((experiment) => ({
      experiment,
      current: resultsOf(experiment, byExperiment.get(experiment.id) ?? [], this.#stops.get(experiment.id)),
    }));
    return {
      ...run,
      completedAt,
      durationMs: Date.parse(completedAt) - Date.parse(run.startedAt),
      attempts: inReportOrder(this.#attempts, ({ result }) => result, run),
      undone: currents.flatMap(({ experiment, current }) => this.#undone(experiment.id, current.missing, cutShort)),
      sides: currents.map(({ experiment, current }) => sideOf(experiment, current)),
      snapshots: this.snapshots,
    };
  }

  /** The experiment's results so far, as the gate would get them if the run stopped so. */
  sideIf(experiment: ExperimentInfo, stop: Stop): Side {
    const own = this.#attempts.filter(({ result }) => result.experimentId === experiment.id);
    return sideOf(experiment, resultsOf(experiment, own, stop));
  }

  #undone(experimentId: string, missing: Gap[], cutShort: Undone["reason"]): Undone[] {
    const reasonFor = (gap: Gap): Undone["reason"] => {
      const reason = this.#drops.get(JSON.stringify([experimentId, gap.eval, gap.attempt]));
      return reason === undefined || reason === "early-exit" || reason === "not-needed" ? cutShort : reason;
    };
    return [...groupBy(missing, reasonFor)].map(([reason, gaps]) => {
      return { experimentId, reason, count: gaps.length, evalIds: [...new Set(gaps.map((gap) => gap.eval))] };
    });
  }
}

type Answer = { result: EvalResult; locator: string };

function sideOf({ id, runs, earlyExit }: ExperimentInfo, current: Current<Answer>): Side {
  return { ...toSide(id, current, ({ result }) => result), runs, earlyExit };
}

/** A run is judged on what it selected, and on no attempt but those that it made or reused. */
function resultsOf(
  { places, earlyExit }: ExperimentInfo,
  finished: FinishedAttempt[],
  stopped?: Stop,
): Current<Answer> {
  const planned = { inputs: "", evals: places.map((place) => place.eval), places };
  const plan = stopped ? withStop(planned, stopped.notNeeded, stopped.stop) : planned;
  const answers = finished.map(({ result }) => ({ result, locator: result.locator ?? "" }));
  return currentResults([{ earlyExit, maySelect: () => true, plan: () => plan, attempts: () => answers }]);
}
