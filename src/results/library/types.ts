import type { DiffData } from "../../core/changes.ts";
import type { StreamEvent } from "../../core/events.ts";
import type { JsonValue } from "../../core/json.ts";
import type { EvalResult, O11ySummary, SourceText } from "../../core/result.ts";
import type { TraceSpan } from "../../core/trace.ts";
import type { SkippedDir, SnapshotMeta } from "../format.ts";

export interface Results {
  experiments: Experiment[];
  /** Snapshots that could not be opened. */
  skipped: SkippedDir[];
  /** Names each damaged file met so far. Evidence is only met when it is asked for. */
  warnings: string[];
  /** Each experiment's newest snapshot, as it is. `experiments` are ids or folders. */
  latest(options?: { experiments?: string | string[] }): Selection;
}

export interface Experiment {
  id: string;
  /** Newest first. */
  snapshots: Snapshot[];
  latest: Snapshot;
  /** Every eval that its snapshots hold or know of. */
  evalIds: string[];
}

export interface Snapshot extends SnapshotMeta {
  dir: string;
  evals: { id: string; attempts: AttemptHandle[] }[];
  attempts: AttemptHandle[];
  /** The folders of attempts whose result cannot be read. With any, the snapshot is incomplete. */
  damaged: string[];
}

/** Evidence is read once, when first asked for, and is null when absent. */
export interface AttemptHandle {
  evalId: string;
  experimentId: string;
  result: EvalResult;
  snapshot: Snapshot;
  locator: string;
  /** The snapshot's folder within the results, and the attempt's within the snapshot. */
  ref: { snapshot: string; attempt: string };
  events(): Promise<StreamEvent[] | null>;
  trace(): Promise<TraceSpan[] | null>;
  o11y(): Promise<O11ySummary | null>;
  agentSetup(): Promise<JsonValue | null>;
  diff(): Promise<DiffData | null>;
  sources(): Promise<SourceText[] | null>;
}

export interface Selection {
  snapshots: Snapshot[];
  warnings: SelectionWarning[];
  filter(keep: (snapshot: Snapshot) => boolean): Selection;
}

export interface SelectionWarning {
  kind: "partial-coverage" | "stale-snapshot" | "unfinished-snapshot";
  experimentId: string;
  message: string;
}
