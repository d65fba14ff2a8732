import { readFileSync } from "node:fs";
import { eventsOf, type PlayedTurn } from "../../authoring/recording.ts";
import type { StreamEvent } from "../../core/events.ts";
import type { AttemptEvidence, TurnRecord } from "../../core/evidence.ts";
import type {
  AssertionResult,
  AttemptError,
  AttemptInputs,
  SourceText,
  StoredResult,
  Verdict,
} from "../../core/result.ts";
import type { TraceSpan } from "../../core/trace.ts";
import { sumKnown, sumUsage } from "../../core/usage.ts";
import { summarizeEvents } from "../../o11y/summary.ts";
import type { Reads } from "../../project/reads.ts";
import { coverageOf } from "../../scoring/coverage.ts";
import type { Attempt } from "./state.ts";

/** How an attempt came out, before its teardown. */
export interface Grading {
  verdict: Verdict;
  error?: AttemptError;
  assertions: AssertionResult[];
  durationMs: number;
  trace?: TraceSpan[];
}

export interface AttemptRecord {
  result: StoredResult;
  evidence: AttemptEvidence;
}

export function recordOf(attempt: Attempt, grading: Grading): AttemptRecord {
  const { planned, recording, notes } = attempt;
  const { verdict, error, assertions, durationMs, trace } = grading;
  const { description, tags } = planned.evaluation.definition;
  const events = eventsOf(recording.turns);
  const [usage, estimatedCostUSD] = [sumUsage(recording.turns.map((turn) => turn.usage)), agentCostOf(attempt)];
  const result: StoredResult = {
    id: planned.evaluation.id,
    description,
    tags,
    verdict,
    attempt: planned.attempt,
    locator: attempt.ref.locator,
    startedAt: attempt.startedAt,
    durationMs,
    error,
    assertions,
    skipReason: recording.skipReason,
    usage,
    estimatedCostUSD,
    judgeCostUSD: attempt.judge?.costUSD(),
    coverage: coverageOf(recording.declared, recording.turns),
    diagnostics: notes.diagnostics.length > 0 ? notes.diagnostics : undefined,
    sandbox: attempt.sandbox,
    phases: attempt.timeline.phases,
    fingerprint: planned.fingerprint,
    inputs: inputsOf(attempt),
  };
  if (planned.decision.action === "replay") Object.assign(result, replayFields(planned.decision.stored));
  const evidence: AttemptEvidence = {
    events,
    turns: recording.turns.map(turnRecordOf),
    sources: sourcesOf([...recording.turns.map(({ prompt }) => prompt), ...assertions, error]),
    o11y: summarizeEvents(events, { durationMs, usage, estimatedCostUSD }),
    trace,
    agentSetup: attempt.agentSetup,
  };
  return { result, evidence };
}

function turnRecordOf({ prompt: _prompt, costUSD: _costUSD, ...record }: PlayedTurn): TurnRecord {
  return record;
}

function agentCostOf({ recording }: Attempt): number | undefined {
  return sumKnown(recording.turns.map(({ costUSD }) => costUSD));
}

/** What the attempt has cost so far. A replay pays only the judge. */
export function spendingOf(attempt: Attempt): number | undefined {
  const isReplay = attempt.planned.decision.action === "replay";
  return sumKnown([isReplay ? undefined : agentCostOf(attempt), attempt.judge?.costUSD()]);
}

/** A replay spends nothing on the agent, so what that took moves to `original`. */
function replayFields({ result, locator }: { result: StoredResult; locator: string }): Partial<StoredResult> {
  const { usage, estimatedCostUSD: costUSD, durationMs } = result;
  const original = result.original ?? { usage, costUSD, durationMs };
  return { usage: undefined, estimatedCostUSD: undefined, replayOf: result.replayOf ?? locator, original };
}

function inputsOf({ planned, reads, services: { code } }: Attempt): AttemptInputs {
  const { decision, evaluation, experiment, parts } = planned;
  const used = (read: Reads, file: string): Record<string, string> | undefined => {
    const late = code.lateImportsOf(file);
    return late || read.hashes.size > 0 ? { ...read.toRecord(), ...late } : undefined;
  };
  const agentFiles =
    decision.action === "replay" ? decision.stored.result.inputs?.agentFiles : used(reads.agent, experiment.file);
  return { parts, files: used(reads.eval, evaluation.file), agentFiles };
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
  const sources: SourceText[] = [];
  for (const place of places) {
    const path = place && "loc" in place ? place.loc?.file : undefined;
    if (path === undefined || sources.some((source) => source.path === path)) continue;
    const content = sourceText(path);
    if (content !== undefined) sources.push({ path, content });
  }
  return sources;
}
