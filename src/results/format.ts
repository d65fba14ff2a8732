import type { ExperimentRunInfo, LocalizedText } from "../core/result.ts";

export const RESULTS_FORMAT = "niceeval.results";
export const RESULTS_SCHEMA_VERSION = 8;

/** A project's results folder. */
export const RESULTS_DIR = ".niceeval";
export const SNAPSHOT_FILE = "snapshot.json";
export const RESULT_FILE = "result.json";
export const TURNS_FILE = "turns.json";
export const SOURCES_DIR = "sources";
export const BLOBS_DIR = "blobs";

export const ARTIFACT_KINDS = ["events", "trace", "o11y", "agentSetup", "diff", "sources"] as const;

export type ArtifactKind = (typeof ARTIFACT_KINDS)[number];

export function artifactFileOf(kind: ArtifactKind): string {
  return kind === "agentSetup" ? "agent-setup.json" : `${kind}.json`;
}

export interface Producer {
  name: string;
  version?: string;
  commit?: string;
}

export interface SnapshotHeader {
  experimentId: string;
  agent: string;
  model?: string;
  startedAt: string;
  name?: LocalizedText;
  knownEvalIds?: string[];
  experiment?: ExperimentRunInfo;
}

/** What `snapshot.json` holds, apart from `format`. */
export interface SnapshotMeta extends SnapshotHeader {
  schemaVersion: number;
  producer: Producer;
  completedAt?: string;
  /** How many attempts it held when it was completed. */
  attemptCount?: number;
  publish?: { redaction: "applied" | "none" };
}

/** A snapshot folder that could not be opened. */
export interface SkippedDir {
  dir: string;
  reason: "incompatible-version" | "malformed" | "incomplete";
  schemaVersion?: number;
  producer?: Producer;
  detail?: string;
}

export type Warn = (message: string) => void;
