import type { Blame } from "../../core/errors.ts";
import type { SourceLocation, ToolStatus } from "../../core/events.ts";
import type { AssertionResult, EvalResult, SourceText, Verdict } from "../../core/result.ts";
import type { TurnStatus } from "../../core/turn.ts";
import type { Grade } from "../../project/labels/label.ts";
import type { MetricSummary } from "../../results/metrics.ts";
import type { Ranking } from "../../results/ranking.ts";
import type { Side } from "../../results/side.ts";
import type { Tally } from "../../results/tally.ts";

/** All that the page can load, by name. A server makes each on demand, and an export writes them all. */
export interface Documents {
  /** Changes whenever the results do. */
  revision: string;
  overview: Overview;
  history: Record<string, HistoryPoint[]>;
  grid: Grid;
  distributions: Distribution[];
  matrices: Matrix[];
  /** An export has neither of these two. */
  review: ReviewCase[];
  labels: Labels;
  [grouping: `groups/${string}`]: Groups;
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
  /** The names of the metrics to show. */
  metrics: string[];
  groupings: GroupingRef[];
  /** The commonest of `causeCount`. */
  causes: Cause[];
  causeCount: number;
  /** Of an export that left older snapshots out: how many of each experiment it holds. */
  snapshotLimit?: number;
  warnings: string[];
}

/** What can be compared: an experiment as it stands, or one snapshot. */
export interface SideRef {
  id: string;
  document: `sides/${string}`;
}

/** `unfinished` is a run of which it is not known whether it is still going, as one on another machine. */
export type RunState = "running" | "interrupted" | "unfinished" | "finished";

export interface Experiment extends SideRef {
  agent: string;
  model?: string;
  description?: string;
  labels: Record<string, string | number>;
  numbers: Numbers & { metrics: Record<string, MetricSummary> };
  notes: string[];
  isUnfinished: boolean;
  state: RunState;
  /** Attempts that wait for their judge. The numbers have them as errors. */
  waiting: number;
  /** Newest first. */
  snapshots: (SideRef & { startedAt: string })[];
}

export interface HistoryPoint {
  snapshot: string;
  startedAt: string;
  numbers: Pick<Tally, "passRate" | "interval" | "attempts" | "evals" | "errored"> & Gaps;
}

/** What a rate leaves out. */
export type Gaps = Pick<Tally, "ungraded" | "missing"> & Partial<Pick<Tally, "outOfDate" | "evalsNotRun">>;

/** All that a rate is shown with. */
export type RateNumbers = Pick<Tally, "passRate" | "interval" | "noRate" | "evals" | "evalsWithPass"> & Gaps;

/** How one metric's values are spread from `low` to `high`. */
export interface Distribution {
  name: string;
  low: number;
  high: number;
  /** For each of the overview's experiments, the number of attempts in each bin. */
  counts: number[][];
}

export interface GroupingRef {
  /** `tag`, `folder` or `metadata.<key>`. */
  by: string;
  /** Metrics are most of the bytes, so only the second has them. */
  document: `groups/${string}`;
  withMetrics: `groups/${string}`;
}

export interface Groups {
  /** The first of `count`. */
  rows: { key: string | null; cells: GroupCell[] }[];
  count: number;
}

export interface GroupCell extends RateNumbers {
  experiment?: string;
  metrics?: Record<string, MetricSummary>;
}

export interface Matrix {
  axes: string[];
  /** Experiments, each with its value on each axis. */
  cells: { id: string; values: string[] }[];
  ranking?: Ranking;
}

export interface ReviewCase {
  id: string;
  eval: string;
  experiment: string;
  name: string;
  /** Absent if the judge gave no answer. */
  judge?: Grade;
}

/** By the case's id. */
export type Labels = Record<string, { label: Grade; note?: string } | undefined>;

export interface LabelRequest {
  id: string;
  label: Grade;
  note?: string;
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
  /** Its judge has yet to answer, so its verdict is not final. */
  isWaiting?: true;
}

export interface GridMark extends Mark {
  /** Places in the overview's `experiments`, and in the grid's `causes` and `messages`. */
  experiment: number;
  cause?: number;
  message?: number;
  /** One for each of the grid's `metrics`. */
  values: (number | null)[];
}

/** A planned attempt that has no current result. */
export interface GridGap {
  experiment: number;
  attempt: number;
  /** The locator of its last result, which was made under other inputs. */
  outOfDate?: string;
}

export interface GridRow {
  id: string;
  description?: string;
  tags?: string[];
  /** The experiments in which it both passed and failed. */
  flakyIn?: number[];
  marks: GridMark[];
  gaps?: GridGap[];
}

export interface Grid {
  experiments: string[];
  rows: GridRow[];
  /** `aliases` are the keys that a cause has had or may get, as attempts come and go. */
  causes: (Cause & { aliases: string[] })[];
  messages: string[];
  metrics: string[];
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
  remedy?: string;
  isWaiting: boolean;
  /** A sentence on the excluded folders that the agent changed. */
  exclusions?: string;
  conversation: { items: number; pages: number };
  changedFiles: number;
  timelineRows: number;
  notices: string[];
}

export interface ConversationItem {
  kind: "user" | "assistant" | "thinking" | "tool" | "request" | "data" | "note" | "error";
  /** It has a status unless it completed. */
  turn: { title: string; status?: TurnStatus | "unfinished" };
  /** A tool's name, or what a note is about. */
  title?: string;
  /** A tool's input in one line. */
  gist?: string;
  text: string;
  output?: string;
  /** Absent for a call whose result is not in this item. */
  status?: ToolStatus;
  /** A later item is this call's result. */
  isAnsweredLater?: true;
  /** A simulated user's reasons. */
  aside?: string;
  attachments?: Attachment[];
}

export interface Attachment {
  name: string;
  /** A `data:` URL. */
  image?: string;
  text?: string;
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
