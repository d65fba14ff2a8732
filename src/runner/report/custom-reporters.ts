import * as Effect from "effect/Effect";
import type { Config } from "../../authoring/definitions.ts";
import type { Reporter, ReporterEvent } from "../../authoring/reporter.ts";
import { diffOf } from "../../authoring/sandbox-handle.ts";
import { elapsed } from "../../core/deadline.ts";
import { messageOf } from "../../core/errors.ts";
import type { AttemptEvidence } from "../../core/evidence.ts";
import { redactDeep } from "../../core/redact.ts";
import type { EvalResult } from "../../core/result.ts";
import { asOwner } from "../../project/code-owner.ts";
import { toRunSummary } from "../../results/summary.ts";
import { noteFinished, type FinishedAttempt, type RunEvent, type RunInfo } from "../events.ts";
import type { Experiment } from "../experiment.ts";
import { inReportOrder } from "./order.ts";
import type { Announcer } from "../services.ts";

const CALL_LIMIT_MS = 120_000;

/** Passes a run's events to the reporters of the config and the evals, in niceeval 0.6's terms, one call at a time. */
export class CustomReporters {
  /** The eval ids that each reporter sees. Undefined means all. */
  readonly #audiences = new Map<Reporter, Set<string> | undefined>();
  readonly #experiments: readonly Experiment[];
  readonly #notice: Announcer["notice"];
  readonly #finished: FinishedAttempt[] = [];
  readonly #exited = new Set<string>();
  readonly #selections = new Map<Experiment | undefined, string[]>();
  #run: RunInfo | undefined;
  #queue: Promise<void> = Promise.resolve();

  constructor(config: Config, experiments: readonly Experiment[], notice: Announcer["notice"]) {
    this.#experiments = experiments;
    this.#notice = notice;
    for (const { id, definition } of experiments.flatMap(({ evals }) => evals)) {
      for (const reporter of definition.reporters ?? []) {
        this.#audiences.set(reporter, (this.#audiences.get(reporter) ?? new Set<string>()).add(id));
      }
    }
    for (const reporter of config.reporters ?? []) this.#audiences.set(reporter, undefined);
  }

  get areListening(): boolean {
    return this.#audiences.size > 0;
  }

  /** Resolves when the reporters have caught up. */
  get idle(): Promise<void> {
    return this.#queue;
  }

  onEvent(event: RunEvent, evidence?: AttemptEvidence): void {
    if (!this.areListening) return;
    if (event.type === "run:start") this.#start(event.run);
    if (event.type === "attempt:start") this.#startAttempt(event.attempt);
    noteFinished(this.#finished, event);
    // A reused attempt comes without evidence, and is only in the summary.
    if (event.type === "attempt:end" && evidence) this.#endAttempt(event.result, evidence);
    if (event.type === "budget:spent") {
      this.#tell(undefined, { type: "run:budgetExceeded", budget: event.budget, spent: event.spent });
    }
  }

  async finish(): Promise<void> {
    const [run, first] = [this.#run, this.#experiments[0]];
    if (!run || !first) return;
    const ordered = inReportOrder(this.#finished, ({ result }) => result, run).map(({ result }) =>
      this.#withSelection(result),
    );
    for (const [reporter, ids] of this.#audiences) {
      const results = ordered.filter(({ id }) => ids?.has(id) ?? true);
      const { agent, model } = first;
      const summary = toRunSummary({
        ...run,
        agent: agent.name,
        model,
        completedAt: new Date().toISOString(),
        results,
      });
      this.#call(() => reporter.onEvent?.({ type: "run:summary", summary }));
      this.#call(() => reporter.onRunComplete?.(summary));
      this.#call(() => reporter.onEvent?.({ type: "run:saved", summary }));
    }
    await this.#queue;
  }

  #start(run: RunInfo): void {
    this.#run = run;
    const agent = this.#experiments[0]?.agent;
    if (!agent) return;
    for (const [reporter, ids] of this.#audiences) {
      const evals = run.evalIds.filter((id) => ids?.has(id) ?? true).map((id) => ({ id }));
      const { total: totalRuns, maxConcurrency, startedAt: snapshotStartedAt } = run;
      const shape = {
        evals: evals.length,
        configs: run.experiments.length,
        totalRuns,
        maxConcurrency,
        snapshotStartedAt,
      };
      this.#call(() => reporter.onRunStart?.(evals, agent, shape));
      this.#call(() => reporter.onEvent?.({ type: "run:start", evals, agent, shape }));
    }
  }

  #startAttempt({ experimentId, evalId, attempt }: { experimentId: string; evalId: string; attempt: number }): void {
    const experiment = this.#experiments.find(({ id }) => id === experimentId);
    if (!experiment) return;
    const { agent, model } = experiment;
    this.#tell(evalId, { type: "eval:start", eval: { id: evalId }, agent, model, attempt, experimentId });
  }

  #endAttempt(stored: EvalResult, evidence: AttemptEvidence): void {
    const { id: evalId, experimentId, verdict, attempt } = stored;
    const experiment = this.#experiments.find(({ id }) => id === experimentId);
    const { events, sources, o11y, trace, turns } = redactDeep(evidence);
    const result = { ...this.#withSelection(stored), events, sources, o11y, trace, diff: diffOf(turns) };
    for (const reporter of this.#listenersTo(evalId)) this.#call(() => reporter.onEvalComplete?.(result));
    this.#tell(evalId, { type: "eval:complete", result });
    const isFirstPass = verdict === "passed" && experiment?.earlyExit && experiment.runs > attempt + 1;
    if (isFirstPass && !this.#exited.has(`${experimentId}\0${evalId}`)) {
      this.#exited.add(`${experimentId}\0${evalId}`);
      this.#tell(evalId, { type: "run:earlyExit", evalId, experimentId });
    }
  }

  #withSelection(result: EvalResult): EvalResult {
    const experiment = this.#experiments.find(({ id }) => id === result.experimentId);
    const selectedEvalIds = this.#selections.get(experiment) ?? experiment?.evals.map(({ id }) => id) ?? [];
    this.#selections.set(experiment, selectedEvalIds);
    return { ...result, experiment: result.experiment && { ...result.experiment, selectedEvalIds } };
  }

  #listenersTo(evalId: string | undefined): Reporter[] {
    return [...this.#audiences].flatMap(([reporter, ids]) =>
      evalId === undefined || !ids || ids.has(evalId) ? [reporter] : [],
    );
  }

  #tell(evalId: string | undefined, event: ReporterEvent): void {
    for (const reporter of this.#listenersTo(evalId)) this.#call(() => reporter.onEvent?.(event));
  }

  #call(method: () => void | Promise<void>): void {
    const warn = (error: unknown): void =>
      this.#notice("warning", "reporter-failed", `a reporter failed: ${messageOf(error)}`);
    this.#queue = this.#queue.then(async () => {
      try {
        const pending = asOwner({ isReporter: true, onUncaught: warn }, method);
        if (pending) await withinLimit(pending);
      } catch (error) {
        warn(error);
      }
    });
  }
}

async function withinLimit(call: Promise<void>): Promise<void> {
  const expiry = Effect.andThen(
    elapsed(CALL_LIMIT_MS),
    Effect.fail(`it did not return within ${CALL_LIMIT_MS / 1000} s`),
  );
  await Effect.runPromise(
    Effect.raceFirst(
      Effect.promise(async () => call),
      expiry,
    ),
  );
}
