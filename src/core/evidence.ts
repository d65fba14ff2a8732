import type { FileChange, TurnChanges } from "./changes.ts";
import type { StreamEvent } from "./events.ts";
import type { JsonValue } from "./json.ts";
import type { O11ySummary, SourceText } from "./result.ts";
import type { TraceSpan } from "./trace.ts";
import type { Turn, TurnInput } from "./turn.ts";

/** All that is needed to play one turn again without the agent. */
export interface TurnRecord extends Turn {
  /** Such as `s1/t2`: the conversation and the turn within it, both from 1. */
  label: string;
  input: TurnInput;
  /** The id that the agent gave its conversation. */
  sessionId?: string;
  /** Absent for a direct agent. */
  changes?: TurnChanges;
  /** What the agent's setup changed in the workspace. Only the first turn has it, and it is in no diff. */
  setupChanges?: FileChange[];
  /** Files gathered after the turn, such as a verifier's log. Paths are relative. */
  artifacts?: { path: string; bytes: Uint8Array }[];
  /** What the agent's CLI itself wrote. It is kept only for a foreign task, whose tests may read it. */
  output?: { agent: string; text: string };
  /** The attempt ended while this turn was under way, so it holds only what had been seen by then. */
  unfinished?: true;
  /** The agent's `send` read output whose middle was cut, so its events may be wrong as well as too few. */
  madeFromCutOutput?: true;
  /** Set on storing: why the record is not exactly what the agent gave. */
  loss?: ("redacted" | "cut")[];
}

/** What an attempt leaves beside its result. It is whole and not yet redacted: the results writer sees to both. */
export interface AttemptEvidence {
  /** Every conversation's events, the user's messages among them. Each turn's events are a run of these objects. */
  events: StreamEvent[];
  turns: TurnRecord[];
  sources: SourceText[];
  o11y?: O11ySummary;
  trace?: TraceSpan[];
  agentSetup?: JsonValue;
}

const CACHES = /(^|\/)(\.cache|\.npm|\.turbo|\.pnpm-store|__pycache__|\.niceeval|__niceeval__)\/?$/;

/** The excluded folders that the agent changed, which no record holds. Caches cannot alter a verdict, and do not count. */
export function uncachedExclusionsOf(turns: Iterable<TurnRecord>): string[] {
  const folders = [...turns].flatMap(({ changes }) => changes?.excluded ?? []);
  return [...new Set(folders.filter((folder) => !CACHES.test(folder)))];
}
