import { groupBy } from "../core/collections.ts";
import { noteFinished, type AttemptRef, type FinishedAttempt, type RunEvent, type RunInfo } from "./events.ts";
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
  readonly #drops: { attempt: AttemptRef; reason: Undone["reason"] | "early-exit" }[] = [];

  apply(event: RunEvent): void {
    if (event.type === "run:start") this.run = event.run;
    if (event.type === "snapshot") this.snapshots.push({ experimentId: event.experimentId, dir: event.dir });
    if (event.type === "remarks") this.remarks = event.lines;
    if (event.type === "attempt:drop") this.#drops.push(event);
    noteFinished(this.#attempts, event);
    if (event.type === "notice" && FAULTS.has(event.code)) this.faults.push(event.message);
  }

  /** `cutShort` is why the attempts that were never heard of have no result. */
  facts(run: RunInfo, cutShort: "interrupted" | "crashed"): RunFacts {
    const completedAt = new Date().toISOString();
    return {
      ...run,
      completedAt,
      durationMs: Date.parse(completedAt) - Date.parse(run.startedAt),
      attempts: inReportOrder(this.#attempts, ({ result }) => result, run),
      undone: run.experiments.flatMap((experiment) => this.#undoneIn(experiment, run, cutShort)),
      snapshots: this.snapshots,
    };
  }

  #undoneIn(experiment: RunInfo["experiments"][number], run: RunInfo, cutShort: Undone["reason"]): Undone[] {
    const { id: experimentId, total, runs, evalIds = run.evalIds } = experiment;
    const drops = this.#drops.filter(({ attempt }) => attempt.experimentId === experimentId);
    const results = this.#attempts.filter(({ result }) => result.experimentId === experimentId);
    const undone = [...groupBy(drops, ({ reason }) => reason)].flatMap(([reason, group]) => {
      const ids = [...new Set(group.map(({ attempt }) => attempt.evalId))];
      return reason === "early-exit" ? [] : [{ experimentId, reason, count: group.length, evalIds: ids }];
    });
    const count = total - drops.length - results.length;
    if (count <= 0) return undone;
    const settled = groupBy(
      [...drops.map(({ attempt }) => attempt.evalId), ...results.map(({ result }) => result.id)],
      (id) => id,
    );
    const open = evalIds.filter((id) => (settled.get(id)?.length ?? 0) < runs);
    return [...undone, { experimentId, reason: cutShort, count, evalIds: open }];
  }
}
