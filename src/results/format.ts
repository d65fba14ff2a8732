import type { ExperimentRunInfo, LocalizedText } from "../core/result.ts";

export const RESULTS_FORMAT = "niceeval.results";
export const RESULTS_SCHEMA_VERSION = 8;

/** A project's results folder. */
export const RESULTS_DIR = ".niceeval";
export const SNAPSHOT_FILE = "snapshot.json";
export const PLAN_FILE = "plan.json";
/** In a snapshot while a run is writing it. No eval's folder starts with a dot. */
export const LOCK_FILE = ".lock";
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
  /** Orders the snapshots of a results folder. One without it is older than any that has it. */
  sequence?: number;
  completedAt?: string;
  /** How many attempts it held when it was completed. */
  attemptCount?: number;
  publish?: { redaction: "applied" | "none" };
}

/** What `plan.json` holds: the questions that a run asked. */
export interface StoredPlan {
  /** A hash of the experiment's inputs. */
  inputs: string;
  /** All the evals that the experiment is known to have, selected or not. */
  evals: string[];
  /** The ids of eval files that no run had loaded, so that their evals are not known. */
  unloaded?: string[];
  /** One for each attempt of each selected eval. */
  places: PlannedPlace[];
  /** What the run found of the last results of the other evals, by the locator of the attempt in which the agent ran. */
  unselected?: { current: string[]; outOfDate: string[] };
  /** Added when `--stop-when-sure` has ended the run, along with the places that were not needed. */
  stop?: StoredStop;
}

export interface StoredStop {
  /** The command that makes the attempts that were not needed. */
  complete: string;
  /** Absent for the run's baseline. */
  rule?: StopRule;
}

export interface StopRule {
  version: number;
  margin: number;
  require?: "no-worse";
  evals: string[];
  /** The baseline's name, and the locator and standing of each of its attempts of those evals. */
  baseline: string;
  attempts: string[];
}

export interface PlannedPlace {
  eval: string;
  attempt: number;
  action: "run" | "reuse" | "regrade" | "replay" | "omit" | "other-shard" | "not-needed";
  /** These two are of the attempt that the snapshot will hold here. */
  locator?: string;
  fingerprint?: string;
  /** An earlier attempt with the same inputs. It counts for as long as the snapshot holds none here. */
  standIn?: string;
  /** The last attempt here, which was made under other inputs. */
  outOfDate?: string;
  /** Only its grading is out of date, so a replay of it would count. */
  replayable?: boolean;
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
