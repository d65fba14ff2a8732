import { readFileSync } from "node:fs";
import { eventsOf, type PlayedTurn } from "../../authoring/recording.ts";
import { turnTimesOf } from "../../core/agent-time.ts";
import type { StreamEvent } from "../../core/events.ts";
import type { AttemptEvidence, TurnRecord } from "../../core/evidence.ts";
import type { AssertionResult, AttemptError, AttemptInputs, SourceText, StoredResult } from "../../core/result.ts";
import { sumKnown, sumUsage } from "../../core/usage.ts";
import { summarizeEvents } from "../../o11y/summary.ts";
import type { StoredAttempt } from "../../results/stored-attempt.ts";
import { hasFailed } from "../../sandbox/environment.ts";
import { coverageOf } from "../../scoring/coverage.ts";
import { aboutEval } from "../about-eval.ts";
import type { Attempt } from "./context.ts";
import type { Grading } from "./journal.ts";
import type { Side } from "./user-code.ts";

export interface AttemptRecord {
  result: StoredResult;
  evidence: AttemptEvidence;
}

export function recordOf(attempt: Attempt, grading: Grading): AttemptRecord {
  const { planned, journal } = attempt;
  const { recording, notes, findings } = journal;
  const { verdict, error, laterError, assertions, durationMs, trace } = grading;
  const events = eventsOf(recording.turns);
  const [usage, estimatedCostUSD] = [sumUsage(recording.turns.map((turn) => turn.usage)), agentCostOf(attempt)];
  const result: StoredResult = {
    id: planned.evaluation.id,
    ...aboutEval(planned.evaluation.definition),
    verdict,
    attempt: planned.attempt,
    locator: attempt.ref.locator,
    startedAt: journal.startedAt,
    durationMs,
    error,
    laterError,
    assertions,
    metrics: recording.metrics,
    tests: findings.tests,
    serviceLogs: verdict !== "passed" || findings.serviceLogs?.some(hasFailed) ? findings.serviceLogs : undefined,
    refusedRequests: journal.refusedRequests.size > 0 ? [...journal.refusedRequests.values()] : undefined,
    skipReason: recording.skipReason,
    usage,
    estimatedCostUSD,
    judgeCostUSD: attempt.judge.costUSD,
    userCostUSD: userCostOf(attempt),
    userSteps: journal.userSteps.length > 0 ? journal.userSteps : undefined,
    ...attempt.restarted,
    coverage: coverageOf(recording.declared, recording.turns),
    diagnostics: notes.diagnostics.length > 0 ? notes.diagnostics : undefined,
    sandbox: findings.sandbox,
    keptCopies: findings.keptCopies,
    phases: journal.timeline.phases,
    fingerprint: planned.fingerprint,
    inputs: inputsOf(attempt),
  };
  if (planned.decision.action === "replay") {
    const fields = replayFields(planned.decision.stored);
    // At today's prices, like its `maxCost`.
    Object.assign(result, fields, {
      original: { ...fields.original, costUSD: estimatedCostUSD ?? fields.original?.costUSD },
    });
  }
  const evidence: AttemptEvidence = {
    events,
    turns: recording.turns.map(turnRecordOf),
    sources: sourcesOf([...recording.turns.map(({ prompt }) => prompt), ...assertions, error ?? laterError]),
    o11y: summarizeEvents(events, { durationMs, usage, estimatedCostUSD }),
    trace,
    agentSetup: findings.agentSetup,
  };
  return { result, evidence };
}

function turnRecordOf({ prompt: _prompt, costUSD: _costUSD, agentMs: _agentMs, ...record }: PlayedTurn): TurnRecord {
  return record;
}

function agentCostOf({ journal: { recording } }: Attempt): number | undefined {
  return sumKnown(recording.turns.map(({ costUSD }) => costUSD));
}

function userCostOf({ journal }: Attempt): number | undefined {
  return sumKnown(journal.userSteps.map(({ costUSD }) => costUSD));
}

/** What this try has cost so far. A replay pays only the judge. */
export function spendingOf(attempt: Attempt): number | undefined {
  const isReplay = attempt.planned.decision.action === "replay";
  return sumKnown([isReplay ? undefined : agentCostOf(attempt), attempt.judge.costUSD, userCostOf(attempt)]);
}

/** A replay spends nothing on the agent, so what that took moves to `original`. */
export function replayFields({ result, locator }: Pick<StoredAttempt, "result" | "locator">): Partial<StoredResult> {
  const { usage, estimatedCostUSD: costUSD, durationMs, startedAt, userCostUSD, restartCostUSD } = result;
  const original = result.original ?? {
    usage,
    costUSD,
    durationMs,
    turnMs: turnTimesOf(result),
    startedAt,
    userCostUSD,
    restartCostUSD,
  };
  const unspent = { usage: undefined, estimatedCostUSD: undefined, userCostUSD: undefined, restartCostUSD: undefined };
  return { ...unspent, restarts: result.restarts, replayOf: result.replayOf ?? locator, original };
}

/** A replay keeps the agent's inputs from the attempt in which the agent ran. Its plan already holds them. */
function inputsOf({ planned, user, journal, services: { code, app } }: Attempt): AttemptInputs {
  const { decision, evaluation, experiment, inputs } = planned;
  const used = (side: Side, file: string, more?: Record<string, string>): Record<string, string> | undefined => {
    const hashes = { ...more, ...code.lateInputsOf(file), ...user.reads[side].toRecord() };
    return Object.keys(hashes).length > 0 ? hashes : undefined;
  };
  const files = used("eval", evaluation.file);
  if (decision.action === "replay") return { ...inputs, files };
  const { address, turnTimedOut, image = inputs.image } = journal.findings;
  const timedOut = turnTimedOut || journal.failures.some(({ ending }) => ending.code === "timeout") || undefined;
  const [agentFiles, userSettings] = [
    used("agent", experiment.file, app.setupFiles),
    journal.userSteps[0] && inputs.judge,
  ];
  const foreignServer = experiment.services.some((service) => app.isForeign(service)) || undefined;
  return Object.assign({}, inputs, { files, agentFiles, address, foreignServer, timedOut, image, user: userSettings });
}

const sourceTexts = new Map<string, string | undefined>();

/** Read once, so that every attempt of a run shows the same source. */
export function sourceText(file: string): string | undefined {
  if (!sourceTexts.has(file)) {
    try {
      sourceTexts.set(file, readFileSync(file, "utf8"));
    } catch {
      sourceTexts.set(file, undefined);
    }
  }
  return sourceTexts.get(file);
}

function sourcesOf(places: (StreamEvent | AssertionResult | AttemptError | undefined)[]): SourceText[] {
  const locations = places.flatMap((place) => (place && "loc" in place && place.loc) || []);
  const files = locations.flatMap((loc) => [...(loc.callers ?? []).toReversed(), loc].map(({ file }) => file));
  return [...new Set(files)].flatMap((path) => {
    const content = sourceText(path);
    return content === undefined ? [] : { path, content };
  });
}
