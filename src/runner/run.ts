import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import * as Semaphore from "effect/Semaphore";
import { encodeAttemptLocator } from "../results/locator.ts";
import type { App } from "./app.ts";
import { createTelemetry } from "./attempt/telemetry.ts";
import type { AttemptRef, ExperimentInfo, RunInfo } from "./events.ts";
import { concurrencyOf } from "./experiment.ts";
import { runJob, type Job } from "./job.ts";
import type { RunOptions } from "./options.ts";
import { isPartial } from "./plan/facts.ts";
import { placeOf, type ExperimentPlan, type PlannedAttempt, type RunPlan } from "./plan/plan.ts";
import { CustomReporters } from "./report/custom-reporters.ts";
import { RunFold } from "./report/fold.ts";
import { PreparedSnapshots } from "./sandboxes/snapshots.ts";
import { Lane } from "./schedule/lane.ts";
import { runInRounds } from "./schedule/rounds.ts";
import { Pace } from "./schedule/pace.ts";
import { schedule } from "./schedule/schedule.ts";
import type { Announcer, RunServices } from "./services.ts";
import { openSink, type Sink } from "./store/sink.ts";

/** Carries out a plan. Interrupting it keeps the attempts that have finished, and cleans up after the rest. */
export const run = Effect.fnUntraced(function* (plan: RunPlan, announcer: Announcer, app: App) {
  const startedAt = new Date().toISOString();
  const refOf = ({
    experiment: { id: experimentId },
    evaluation: { id: evalId },
    attempt,
  }: PlannedAttempt): AttemptRef => {
    const locator = encodeAttemptLocator({ experimentId, snapshotStartedAt: startedAt, evalId, attempt });
    return { locator, experimentId, evalId, attempt };
  };
  const { stopping } = plan;
  const fold = new RunFold();
  const services = yield* openServices(plan, stopping ? alsoTo(fold, announcer) : announcer, app);
  const opened = yield* Effect.forEach(plan.experiments, (own) =>
    Effect.map(openSink(plan, own, { startedAt, refOf }, announcer), (sink) => ({ own, sink })),
  );
  const info = describeRun(plan, startedAt);
  services.emit({ type: "run:start", run: info });

  const openExperiments = opened.map(({ own, sink }) => ({
    info: describeExperiment(own, plan.options),
    lane: openLane(own, sink, refOf, services),
    sink,
  }));
  const lanes = openExperiments.map(({ lane }) => lane);
  if (opened.some(({ sink }) => sink.isBroken)) for (const lane of lanes) lane.stop();
  const overBudget = new Set<Lane<Job>>();
  const drain = schedule({
    lanes,
    takeTurns: stopping !== undefined,
    maxConcurrency: info.maxConcurrency,
    run: (job, report) => runJob(job, services, report),
    onDrop({ planned, ref, sink }, reason, lane) {
      const { id: experimentId, budget = 0 } = planned.experiment;
      if (reason === "budget" && overBudget.size < overBudget.add(lane).size)
        services.emit({ type: "budget:spent", experimentId, budget, spent: lane.spentUSD });
      sink.discard(ref);
      services.emit({ type: "attempt:drop", attempt: ref, reason });
    },
  });
  yield* stopping ? runInRounds(openExperiments, { stopping, fold, drain, emit: services.emit }) : drain;
  for (const { sink } of opened) sink.finish();
}, Effect.scoped);

function alsoTo(fold: RunFold, { emit, notice }: Announcer): Announcer {
  return {
    notice,
    emit(event) {
      fold.apply(event);
      emit(event);
    },
  };
}

const openServices = Effect.fnUntraced(function* (
  { config, code, options, persist, experiments }: RunPlan,
  announcer: Announcer,
  app: App,
): Effect.fn.Return<RunServices, never, Scope.Scope> {
  const audience = persist ? experiments.map(({ experiment }) => experiment) : [];
  const reporters = new CustomReporters(persist ? config : {}, audience, announcer.notice);
  yield* Effect.addFinalizer(() => Effect.promise(() => reporters.finish()));
  const telemetry = createTelemetry(config.telemetry);
  yield* Effect.addFinalizer(() => Effect.promise(() => telemetry.close()));
  const slots = new Map<string, Semaphore.Semaphore>();
  return {
    config,
    code,
    options,
    notice: announcer.notice,
    emit(event, evidence) {
      announcer.emit(event);
      reporters.onEvent(event, evidence);
    },
    reportersIdle: reporters.areListening ? Effect.promise(() => reporters.idle) : Effect.void,
    snapshots: new PreparedSnapshots(yield* Effect.scope),
    app,
    experimentsWith: ({ address }) =>
      experiments.flatMap(({ experiment: { id, services } }) =>
        services.some((each) => each.address === address) ? id : [],
      ),
    paces: new Map(),
    openTelemetry: telemetry.open,
    creationSlots({ name, createConcurrency }) {
      const semaphore = slots.get(name) ?? Semaphore.makeUnsafe(createConcurrency);
      slots.set(name, semaphore);
      return semaphore;
    },
  };
});

/** Settles the attempts that need no slot, since they are reused or not needed, and queues the rest. */
function openLane(
  { experiment, attempts, expectedCostUSD }: ExperimentPlan,
  sink: Sink,
  refOf: (planned: PlannedAttempt) => AttemptRef,
  { emit, paces, code }: RunServices,
): Lane<Job> {
  const jobs: Job[] = [];
  for (const planned of attempts) {
    const { decision } = planned;
    if (decision.action === "omit") emit({ type: "attempt:drop", attempt: refOf(planned), reason: "early-exit" });
    else if (decision.action === "reuse")
      emit({ type: "attempt:end", locator: decision.stored.locator, ...sink.carry(decision.stored, decision.result) });
    else
      jobs.push({
        evalId: planned.evaluation.id,
        isRegrade: decision.action === "regrade",
        planned,
        ref: refOf(planned),
        sink,
      });
  }
  const { budget, definition } = experiment;
  // Every record is graded again, whatever its siblings come to.
  const earlyExit = experiment.earlyExit && attempts[0]?.decision.action !== "replay";
  const lane = new Lane(jobs, { earlyExit, budget, expectedCostUSD, maxConcurrency: definition.maxConcurrency });
  const judges = jobs.flatMap(({ planned }) => (code.usesJudge(planned.evaluation) ? [planned.inputs.judge] : []));
  paces.set(experiment.id, new Pace(experiment.id, new Set(judges), lane));
  return lane;
}

function describeRun({ config, options, experiments, evalOrder }: RunPlan, startedAt: string): RunInfo {
  const attempts = experiments.flatMap((each) => each.attempts);
  const selected = new Set(attempts.map(({ evaluation }) => evaluation.id));
  return {
    startedAt,
    name: config.name,
    experiments: experiments.map((own) => describeExperiment(own, options)),
    evalIds: evalOrder.filter((id) => selected.has(id)),
    partial: experiments.some(isPartial) || undefined,
    total: attempts.length,
    reused: attempts.filter(({ decision }) => decision.action === "reuse").length,
    maxConcurrency: concurrencyOf(
      new Set([...experiments, ...attempts].map(({ experiment }) => experiment)),
      config,
      options,
    ),
  };
}

function describeExperiment({ experiment, attempts }: ExperimentPlan, { command }: RunOptions): ExperimentInfo {
  const { id, agent, model, runs, earlyExit, budget } = experiment;
  const onePassSuffices = earlyExit || command === "exp";
  return { id, agent: agent.name, model, runs, earlyExit, onePassSuffices, budget, places: attempts.map(placeOf) };
}
