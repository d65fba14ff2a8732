import { readFileSync } from "node:fs";
import { eventsOf } from "../../authoring/recording.ts";
import type { SourceLocation } from "../../core/events.ts";
import type { AttemptEvidence } from "../../core/evidence.ts";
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
  const totals = { usage: sumUsage(recording.turns.map(({ usage }) => usage)), estimatedCostUSD: agentCostOf(attempt) };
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
    ...(planned.decision.action === "replay" ? replayFields(planned.decision.stored) : totals),
    judgeCostUSD: attempt.judge?.costUSD(),
    coverage: coverageOf(recording.declared, recording.turns),
    diagnostics: notes.diagnostics.length > 0 ? notes.diagnostics : undefined,
    sandbox: attempt.sandbox,
    phases: attempt.timeline.phases,
    fingerprint: planned.fingerprint,
    inputs: inputsOf(attempt),
  };
  const places = [...recording.turns.map(({ prompt }) => prompt), ...assertions, error];
  const evidence: AttemptEvidence = {
    events,
    turns: recording.turns.map(({ prompt: _prompt, costUSD: _costUSD, ...record }) => record),
    sources: sourcesOf(places.map((place) => (place && "loc" in place ? place.loc : undefined))),
    o11y: summarizeEvents(events, { durationMs, ...totals }),
    trace,
    agentSetup: attempt.agentSetup,
  };
  return { result, evidence };
}

function agentCostOf({ recording }: Attempt): number | undefined {
  return sumKnown(recording.turns.map(({ costUSD }) => costUSD));
}

/** What the attempt has cost so far. A replay pays only the judge. */
export function spendingOf(attempt: Attempt): number | undefined {
  const isReplay = attempt.planned.decision.action === "replay";
  return sumKnown([isReplay ? undefined : agentCostOf(attempt), attempt.judge?.costUSD()]);
}

function replayFields({ result, locator }: { result: StoredResult; locator: string }): Partial<StoredResult> {
  const { usage, estimatedCostUSD: costUSD, durationMs } = result;
  return { replayOf: result.replayOf ?? locator, original: result.original ?? { usage, costUSD, durationMs } };
}

function inputsOf({ planned, reads, services: { code } }: Attempt): AttemptInputs {
  const { decision, evaluation, experiment, parts } = planned;
  const files = { ...reads.eval.toRecord(), ...code.lateImportsOf(evaluation.file) };
  const agentFiles =
    decision.action === "replay"
      ? decision.stored.result.inputs?.agentFiles
      : { ...reads.agent.toRecord(), ...code.lateImportsOf(experiment.file) };
  const unlessEmpty = (hashes = {}): Record<string, string> | undefined =>
    Object.keys(hashes).length > 0 ? hashes : undefined;
  return { parts, files: unlessEmpty(files), agentFiles: unlessEmpty(agentFiles) };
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

function sourcesOf(locations: (SourceLocation | undefined)[]): SourceText[] {
  const paths = new Set(locations.flatMap((location) => location?.file ?? []));
  return [...paths].flatMap((path) => {
    const content = sourceText(path);
    return content === undefined ? [] : [{ path, content }];
  });
}
