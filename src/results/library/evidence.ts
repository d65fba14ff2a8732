import type { DiffData } from "../../core/changes.ts";
import { groupBy } from "../../core/collections.ts";
import type { SourceLocation, StreamEvent } from "../../core/events.ts";
import type { AssertionResult, EvalResult, PhaseTiming, SourceText } from "../../core/result.ts";
import type { TraceSpan } from "../../core/trace.ts";
import { hashEvalSource, normalizeEvalSource } from "../source-text.ts";
import type { AttemptHandle } from "./types.ts";

/** One `send` of an eval. What the attempt's timing does not tell is absent. */
export interface SendAnnotation {
  text: string;
  loc?: SourceLocation;
  /** Such as `s1/t2`. */
  label?: string;
  durationMs?: number;
  failed?: true;
}

export interface AnnotatedEvalSource {
  sourcePath: string;
  sourceSha256: string;
  /** `line` counts from 1. */
  lines: { line: number; text: string; assertions: AssertionResult[]; sends: SendAnnotation[] }[];
  /** The assertions that were made in another file, or at no known place. */
  unmapped: AssertionResult[];
}

/** Each part is null when the attempt has none. */
export interface AttemptEvidence {
  locator: string;
  result: EvalResult;
  events: StreamEvent[] | null;
  trace: TraceSpan[] | null;
  diff: DiffData | null;
  evalSource: AnnotatedEvalSource | null;
}

export async function loadAttemptEvidence(attempt: AttemptHandle): Promise<AttemptEvidence> {
  const [events, trace, diff] = await Promise.all([attempt.events(), attempt.trace(), attempt.diff()]);
  const { locator, result } = attempt;
  return { locator, result, events, trace, diff, evalSource: await loadAnnotatedEvalSource(attempt) };
}

/** Of the eval's own file, or else of the first that was stored, as when a helper makes all its assertions. */
export async function loadAnnotatedEvalSource(attempt: AttemptHandle): Promise<AnnotatedEvalSource | null> {
  const sources = (await attempt.sources()) ?? [];
  const source = sources.find(({ path }) => /\.eval\.tsx?$/.test(path)) ?? sources[0];
  if (!source) return null;
  const { assertions, phases } = attempt.result;
  return buildAnnotatedEvalSource(source, assertions, deriveSendAnnotations((await attempt.events()) ?? [], phases));
}

export function buildAnnotatedEvalSource(
  { path, content }: SourceText,
  assertions: readonly AssertionResult[],
  sends: readonly SendAnnotation[] = [],
): AnnotatedEvalSource {
  const texts = normalizeEvalSource(content).replace(/\n$/, "").split("\n");
  const lineOf = ({ loc }: { loc?: SourceLocation }): number | undefined =>
    loc?.file === path && loc.line >= 1 && loc.line <= texts.length ? loc.line : undefined;
  const [assertionsAt, sendsAt] = [groupBy(assertions, lineOf), groupBy(sends, lineOf)];
  const lines = texts.map((text, index) => {
    const line = index + 1;
    return { line, text, assertions: assertionsAt.get(line) ?? [], sends: sendsAt.get(line) ?? [] };
  });
  return {
    sourcePath: path,
    sourceSha256: hashEvalSource(content),
    lines,
    unmapped: assertionsAt.get(undefined) ?? [],
  };
}

/** Pairs the user's messages with the turns in order, unless their numbers differ, as when an adapter echoes its input. */
export function deriveSendAnnotations(
  events: readonly StreamEvent[],
  phases: readonly PhaseTiming[] = [],
): SendAnnotation[] {
  const sent = events.flatMap((event) => (event.type === "message" && event.role === "user" ? [event] : []));
  const turns = phases.flatMap(({ children = [] }) => children.filter(({ kind }) => kind === "turn"));
  return sent.map(({ text, loc }, index) => {
    const turn = turns.length === sent.length ? turns[index] : undefined;
    return { text, loc, label: turn?.label, durationMs: turn?.durationMs, failed: turn?.failed };
  });
}
