import type { Blame } from "../../core/errors.ts";
import type { SourceLocation, ToolStatus } from "../../core/events.ts";
import type { AssertionResult, EvalResult, SourceText, Verdict } from "../../core/result.ts";
import type { Side } from "../../results/side.ts";
import type { Tally } from "../../results/tally.ts";

/** All that the page can load, by name. A server makes each on demand, and an export writes them all. */
export interface Documents {
  /** Changes whenever the results do. */
  revision: string;
  overview: Overview;
  history: Record<string, HistoryPoint[]>;
  grid: Grid;
  [side: `sides/${string}`]: Side;
  [attempt: `attempts/${string}`]: Attempt;
  [page: `conversations/${string}`]: ConversationItem[];
  [attempt: `changes/${string}`]: ChangedFile[];
  [attempt: `timelines/${string}`]: TimelineRow[];
}

export type Envelope<T> = { value: T } | { problem: string };

/** A tally whose size does not grow with the suite. */
export type Numbers = Tally & { flakyCount: number };

export interface Overview {
  /** Absent in an export, which never changes. */
  revision?: string;
  title: string;
  experiments: Experiment[];
  /** The commonest of `causeCount`. */
  causes: Cause[];
  causeCount: number;
  warnings: string[];
}

/** What can be compared: an experiment as it stands, or one snapshot. */
export interface SideRef {
  id: string;
  document: `sides/${string}`;
}

export interface Experiment extends SideRef {
  agent: string;
  model?: string;
  description?: string;
  labels: Record<string, string | number>;
  numbers: Numbers;
  notes: string[];
  isUnfinished: boolean;
  /** The recent ones, newest first. */
  snapshots: (SideRef & { startedAt: string })[];
}

export interface HistoryPoint {
  snapshot: string;
  startedAt: string;
  numbers: Numbers;
}

/** One assertion or error, and the attempts that it decided. */
export interface Cause {
  key: string;
  verdict: Verdict;
  blame?: Blame;
  title: string;
  /** What the attempt at `locator` said. */
  example: string;
  locator: string;
  attempts: number;
  evals: number;
}

export interface Mark {
  locator: string;
  attempt: number;
  verdict: Verdict;
}

export interface GridMark extends Mark {
  /** Places in the overview's `experiments`, and in the grid's `causes`. */
  experiment: number;
  cause?: number;
}

export interface GridRow {
  id: string;
  description?: string;
  tags?: string[];
  /** The experiments in which it both passed and failed. */
  flakyIn?: number[];
  marks: GridMark[];
}

export interface Grid {
  experiments: string[];
  rows: GridRow[];
  causes: Cause[];
}

export interface Attempt {
  locator: string;
  result: EvalResult;
  culprits: AssertionResult[];
  /** The eval's attempts under the same experiment. */
  siblings: Mark[];
  sources: SourceText[];
  sends: { text: string; loc: SourceLocation }[];
  lastReply: string;
  installed?: string;
  /** The folder of the files that its turns left, such as a verifier's logs. */
  files?: string;
  commands: { purpose: string; command: string }[];
  fixPrompt?: string;
  conversation: { items: number; pages: number };
  changedFiles: number;
  timelineRows: number;
  notices: string[];
}

export interface ConversationItem {
  kind: "user" | "assistant" | "thinking" | "tool" | "note" | "error";
  /** A tool's name, or what a note is about. */
  title?: string;
  /** A tool's input in one line. */
  gist?: string;
  text: string;
  output?: string;
  /** Absent for a call that has no result. */
  status?: ToolStatus;
}

export interface ChangedFile {
  turn: string;
  path: string;
  /** Such as `modified (link)`. */
  notes: string;
  /** A unified patch. */
  lines: string[];
}

export interface TimelineRow {
  label: string;
  kind: string;
  depth: number;
  start: number;
  durationMs: number;
  failed?: boolean;
}
