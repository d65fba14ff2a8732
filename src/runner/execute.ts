import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import * as Semaphore from "effect/Semaphore";
import type { Config } from "../authoring/definitions.ts";
import { groupBy } from "../core/collections.ts";
import { standingOf } from "../core/result.ts";
import type { CodeInputs } from "../project/code-inputs.ts";
import { encodeAttemptLocator } from "../results/locator.ts";
import type { StoredSnapshot } from "../results/stored-attempt.ts";
import { runAttempt } from "./attempt/attempt.ts";
import { recordOf, spendingOf } from "./attempt/record.ts";
import { Attempt } from "./attempt/state.ts";
import { watchForStragglers } from "./attempt/stragglers.ts";
import { CustomReporters } from "./custom-reporters.ts";
import { endOfTurn } from "./effects.ts";
import type { AttemptRef, DropReason, RunEvent, RunInfo } from "./events.ts";
import { concurrencyOf, type Experiment } from "./experiment.ts";
import { Lane, type Ending } from "./lane.ts";
import type { RunOptions } from "./options.ts";
import type { PlannedAttempt } from "./plan.ts";
import { PreparedImages } from "./prepared-images.ts";
import type { ResultSink } from "./result-sink.ts";
import { schedule } from "./scheduler.ts";
import type { Announcer, RunServices } from "./services.ts";
import { openSinks } from "./sinks.ts";
import { createTelemetry } from "./telemetry.ts";

export interface Execution {
  config: Config;
  code: CodeInputs;
  options: RunOptions;
  experiments: Experiment[];
  plan: PlannedAttempt[];
  /** The ids of all the project's evals, in order. */
  knownEvalIds: string[];
  /** False for attempts that are neither stored nor shown to the project's reporters. */
  persist: boolean;
  /** Snapshots that already hold all that the run would store, and so stand for it. */
  repeats?: StoredSnapshot[];
  isReplay?: boolean;
  /** A hash of the whole plan, when this run is one shard of it. */
  wholePlan?: string;
  expectedCostOf?(experiment: Experiment): number | undefined;
}

interface Job {
  evalId: string;
  planned: PlannedAttempt;
  sink: ResultSink;
}

interface Run {
  startedAt: string;
  services: RunServices;
  reporters: CustomReporters;
  announcer: Announcer;
}

/** Carries out a plan. Interrupting it keeps the attempts that have finished, and cleans up after the rest. */
export const execute = Effect.fnUntraced(function* (execution: Execution, announcer: Announcer) {
  const { config, experiments, plan, persist } = execution;
  const startedAt = new Date().toISOString();
  const reporters = new CustomReporters(persist ? config : {}, persist ? experiments : [], announcer.notice);
  const emit = (event: RunEvent): void => {
    announcer.emit(event);
    reporters.onEvent(event);
  };
  yield* Effect.addFinalizer(() => Effect.promise(() => reporters.finish()));
  const sinks = yield* openSinks(execution, startedAt, announcer);
  const run: Run = {
    startedAt,
    reporters,
    announcer,
    services: yield* openServices(execution, { ...announcer, emit }),
  };
  const info = describeRun(execution, startedAt);
  emit({ type: "run:start", run: info });

  const byExperiment = groupBy(plan, ({ experiment }) => experiment.id);
  const lanes = [...sinks].map(([experiment, sink]) => {
    const jobs = (byExperiment.get(experiment.id) ?? []).map((planned) => ({
      evalId: planned.evaluation.id,
      planned,
      sink,
    }));
    const { earlyExit, budget, definition } = experiment;
    const expectedCostUSD = budget === undefined ? undefined : execution.expectedCostOf?.(experiment);
    // Every record is graded again, whatever its siblings come to.
    const stopsEarly = earlyExit && !execution.isReplay;
    const settings = { earlyExit: stopsEarly, budget, expectedCostUSD, maxConcurrency: definition.maxConcurrency };
    return new Lane(
      jobs.filter((job) => !settleAtOnce(job, run)),
      settings,
    );
  });
  for (const sink of sinks.values()) yield* sink.caughtUp();
  if ([...sinks.values()].some(({ isBroken }) => isBroken)) for (const lane of lanes) lane.stop();

  const overBudget = new Set<Lane<Job>>();
  yield* schedule({
    lanes,
    maxConcurrency: info.maxConcurrency,
    run: (job, unwanted) => runJob(job, unwanted, run),
    onDrop(job, reason, lane) {
      const { id: experimentId, budget = 0 } = job.planned.experiment;
      if (reason === "budget" && !overBudget.has(lane))
        emit({ type: "budget:spent", experimentId, budget, spent: lane.spentUSD });
      if (reason === "budget") overBudget.add(lane);
      drop(job, reason, run);
    },
  });
  for (const sink of sinks.values()) sink.finish();
}, Effect.scoped);

const openServices = Effect.fnUntraced(function* (
  { config, code, options }: Execution,
  announcer: Announcer,
): Effect.fn.Return<RunServices, never, Scope.Scope> {
  const telemetry = createTelemetry(config.telemetry);
  yield* Effect.addFinalizer(() => Effect.promise(() => telemetry.close()));
  const slots = new Map<string, Semaphore.Semaphore>();
  return {
    ...announcer,
    config,
    code,
    options,
    prepared: new PreparedImages(yield* Effect.scope),
    openTelemetry: telemetry.open,
    creationSlots({ name, createConcurrency }) {
      const semaphore = slots.get(name) ?? Semaphore.makeUnsafe(createConcurrency);
      slots.set(name, semaphore);
      return semaphore;
    },
  };
});

function describeRun({ config, options, experiments, plan, knownEvalIds }: Execution, startedAt: string): RunInfo {
  const totals = groupBy(plan, ({ experiment }) => experiment.id);
  const selected = new Set(plan.map(({ evaluation }) => evaluation.id));
  return {
    startedAt,
    name: config.name,
    experiments: experiments.map((experiment) => {
      const { id, agent, model, runs, earlyExit, budget } = experiment;
      const onePassSuffices = earlyExit || options.command === "exp";
      const own = totals.get(id) ?? [];
      const ids = new Set(own.map(({ evaluation }) => evaluation.id));
      const evalIds = ids.size < selected.size ? [...ids] : undefined;
      return { id, agent: agent.name, model, runs, earlyExit, onePassSuffices, budget, evalIds, total: own.length };
    }),
    evalIds: knownEvalIds.filter((id) => selected.has(id)),
    total: plan.length,
    reused: plan.filter(({ decision }) => decision.action === "reuse").length,
    maxConcurrency: concurrencyOf(
      new Set([...experiments, ...plan.map(({ experiment }) => experiment)]),
      config,
      options,
    ),
  };
}

function refOf({ planned, evalId }: Job, { startedAt }: Run): AttemptRef {
  const {
    experiment: { id: experimentId },
    attempt,
  } = planned;
  const locator = encodeAttemptLocator({ experimentId, snapshotStartedAt: startedAt, evalId, attempt });
  return { locator, experimentId, evalId, attempt };
}

function drop(job: Job, reason: DropReason, run: Run): void {
  run.services.emit({ type: "attempt:drop", attempt: refOf(job, run), reason });
}

/** True when the job needs no slot: it is reused, or not needed. */
function settleAtOnce(job: Job, run: Run): boolean {
  const { decision } = job.planned;
  if (decision.action === "omit") drop(job, "early-exit", run);
  if (decision.action === "reuse") {
    run.services.emit({ type: "attempt:end", locator: decision.stored.locator, ...job.sink.carry(decision.stored) });
  }
  return decision.action === "omit" || decision.action === "reuse";
}

const runJob = Effect.fnUntraced(function* (
  job: Job,
  unwanted: Effect.Effect<void> | undefined,
  run: Run,
): Effect.fn.Return<Ending> {
  const { services, reporters, announcer } = run;
  const { planned, sink } = job;
  const attempt = new Attempt(planned, refOf(job, run), services);
  services.emit({ type: "attempt:start", attempt: attempt.ref, timeoutMs: attempt.timeoutMs });
  // Events go out at the end of this turn of the event loop, and this one must before the user's code can block it.
  yield* endOfTurn;
  const { grading, fatal } = yield* runAttempt(attempt, unwanted, (early) => sink.storeNow(recordOf(attempt, early)));
  const costUSD = spendingOf(attempt);
  if (!grading) {
    drop(job, "early-exit", run);
    return { costUSD };
  }
  attempt.timeline.endAll();
  const record = recordOf(attempt, grading);
  const finished = yield* sink.store(record);
  const event = { type: "attempt:end", locator: attempt.ref.locator, ...finished } as const;
  announcer.emit(event);
  reporters.onEvent(event, record.evidence);
  watchForStragglers(attempt, record, (retracted) =>
    services.emit({ type: "attempt:retract", locator: attempt.ref.locator, ...sink.storeNow(retracted) }),
  );
  if (fatal) services.notice("error", "experiment-stopped", `${planned.experiment.id} stops here: ${fatal}`);
  if (costUSD === undefined) warnOfUnknownCost(planned, record.result, services);
  if (reporters.areListening) yield* Effect.promise(() => reporters.idle);
  return { result: finished.result, costUSD, fatal: sink.isBroken ? "run" : fatal ? "experiment" : undefined };
}, Effect.uninterruptible);

function warnOfUnknownCost(
  { experiment, decision }: PlannedAttempt,
  result: Ending["result"],
  services: RunServices,
): void {
  const isSample = result && ["pass", "fail"].includes(standingOf(result));
  if (experiment.budget === undefined || decision.action === "replay" || !isSample) return;
  const cause = result.usage
    ? `the model ${experiment.model ?? "(none is named)"} has no known price`
    : "its agent reports no usage";
  const remedy = "Have the agent report `usage.costUSD`, or name a `model` and add it to `pricing` in the config.";
  services.notice(
    "warning",
    "budget-unenforceable",
    `the budget of ${experiment.id} cannot be kept: ${cause}. ${remedy}`,
  );
}
