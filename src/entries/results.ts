export {
  ARTIFACT_KINDS,
  artifactFileOf,
  RESULT_FILE,
  RESULTS_FORMAT,
  RESULTS_SCHEMA_VERSION,
  SNAPSHOT_FILE,
} from "../results/format.ts";
export { attemptDirOf, experimentDirOf } from "../results/layout.ts";
export { copySnapshots } from "../results/library/copy.ts";
export {
  buildAnnotatedEvalSource,
  deriveSendAnnotations,
  loadAnnotatedEvalSource,
  loadAttemptEvidence,
} from "../results/library/evidence.ts";
export {
  buildLocatorIndex,
  LocatorCollisionError,
  LocatorNotFoundError,
  MalformedLocatorError,
  resolveAttemptLocator,
  resolveLocator,
} from "../results/library/locators.ts";
export { dedupeAttempts, experimentOfSnapshot, isNewerSnapshot, openResults } from "../results/library/open.ts";
export { groupIncompatibleVersionSkips } from "../results/library/skipped.ts";
export { createResultsWriter } from "../results/library/write.ts";
export { ATTEMPT_LOCATOR_PREFIX, decodeAttemptLocator, encodeAttemptLocator } from "../results/locator.ts";
export { classifySnapshot } from "../results/snapshot-reader.ts";
export { hashEvalSource, normalizeEvalSource } from "../results/source-text.ts";

export type { ArtifactKind, Producer, SkippedDir, SnapshotMeta } from "../results/format.ts";
export type { CopySnapshotsOptions, CopySnapshotsResult } from "../results/library/copy.ts";
export type { AnnotatedEvalSource, AttemptEvidence, SendAnnotation } from "../results/library/evidence.ts";
export type { LocatorAttempt, LocatorIndex, LocatorResolution } from "../results/library/locators.ts";
export type { DedupeWarning } from "../results/library/open.ts";
export type { GroupedSkips } from "../results/library/skipped.ts";
export type {
  AttemptHandle,
  Experiment,
  Results,
  Selection,
  SelectionWarning,
  Snapshot,
} from "../results/library/types.ts";
export type {
  AttemptArtifacts,
  OpenSnapshot,
  ResultsWriter,
  ResultsWriterOptions,
  SnapshotDeclaration,
} from "../results/library/write.ts";
export type { AttemptIdentity, DecodedLocator } from "../results/locator.ts";
export type { SnapshotClass } from "../results/snapshot-reader.ts";

// The types that those above are made of.
export type { StoredResult } from "../core/result.ts";
export type { Redactor } from "../results/library/copy.ts";
