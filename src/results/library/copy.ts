import { existsSync, readdirSync, rmSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { groupBy } from "../../core/collections.ts";
import { isRecord } from "../../core/json.ts";
import { ARTIFACT_KINDS, type ArtifactKind, type SnapshotMeta, type StoredPlan } from "../format.ts";
import { experimentDirOf } from "../layout.ts";
import { newestFirst, readPlan } from "../snapshot-reader.ts";
import { createSnapshot } from "../snapshot-writer.ts";
import { experimentOfSnapshot } from "./open.ts";
import type { AttemptHandle, Selection, Snapshot } from "./types.ts";
import { type AttemptArtifacts, toEvidence, withoutContext } from "./write.ts";

const MAX_FILE_BYTES = 50 * 2 ** 20;

/** Fields that identify or classify. Outside free-form data, a redactor must not break them. */
const STRUCTURAL = new Set([
  "id",
  "experimentId",
  "locator",
  "replayOf",
  "fingerprint",
  "startedAt",
  "completedAt",
  "verdict",
  "outcome",
  "severity",
  "type",
  "role",
  "status",
  "kind",
  "blame",
  "phase",
  "level",
  "callId",
  "tool",
  "window",
  "traceId",
  "spanId",
  "parentSpanId",
  "knownEvalIds",
  "selectedEvalIds",
]);
const FREE_FORM = new Set(["input", "output", "data", "attributes", "flags", "params", "agentSetup"]);

export type Redactor = (text: string) => string;

export interface CopySnapshotsOptions {
  /** Applied to all free text. Say `false` to copy it as it is. */
  redact: Redactor | false;
  /** By default all but `diff`. */
  artifacts?: ArtifactKind[];
}

export interface CopySnapshotsResult {
  dir: string;
  warnings: string[];
}

/** Copies each experiment's newest snapshot, to stand on its own in an empty folder. A failure leaves the folder empty. */
export async function copySnapshots(
  from: Selection | Snapshot[],
  dest: string,
  options: CopySnapshotsOptions,
): Promise<CopySnapshotsResult> {
  if (options?.redact !== false && typeof options?.redact !== "function") {
    throw new TypeError("copySnapshots needs `redact`: a function from text to text, or false to copy text as it is");
  }
  const unknown = options.artifacts?.find((kind) => !ARTIFACT_KINDS.includes(kind));
  if (unknown) throw new TypeError(`"${unknown}" is not an artifact: use ${ARTIFACT_KINDS.join(", ")}`);
  const dir = resolve(dest);
  if (existsSync(dir) && readdirSync(dir).length > 0) throw new Error(`${dest} is not empty: copy to a new folder`);
  const snapshots = (Array.isArray(from) ? from : from.snapshots).toSorted(newestFirst);
  const warnings: string[] = [];
  try {
    for (const [id, [newest, ...older]] of groupBy(snapshots, ({ experimentId }) => experimentId)) {
      if (older.length > 0) warnings.push(`only the newest of the ${older.length + 1} snapshots of ${id} was copied`);
      if (newest) await copySnapshot(newest, dir, options);
    }
  } catch (error) {
    for (const { experimentId } of snapshots)
      rmSync(join(dir, experimentDirOf(experimentId)), { recursive: true, force: true });
    throw error;
  }
  return { dir, warnings };
}

async function copySnapshot(snapshot: Snapshot, root: string, options: CopySnapshotsOptions): Promise<void> {
  const { redact, artifacts = ARTIFACT_KINDS.filter((kind) => kind !== "diff") } = options;
  const clean = <T>(value: T): T => (redact ? mapText(value, redact) : value);
  const { dir, attempts, evals: _evals, damaged, ...stored } = snapshot;
  const meta: SnapshotMeta = {
    ...clean(stored),
    completedAt: damaged.length > 0 ? undefined : stored.completedAt,
    knownEvalIds: experimentOfSnapshot(snapshot)?.evalIds ?? stored.knownEvalIds,
    publish: { redaction: redact ? "applied" : "none" },
  };
  const writer = createSnapshot(
    join(root, experimentDirOf(meta.experimentId), basename(dir)),
    meta,
    stoppedPlanOf(dir, clean),
  );
  for (const attempt of attempts)
    writer.write(clean(withoutContext(attempt.result)), toEvidence(clean(await read(attempt, artifacts))));
}

/** Without its plan, the attempts that a run did not need would look missing. Any other plan is inferred. */
function stoppedPlanOf(dir: string, clean: (text: string) => string): StoredPlan | undefined {
  const plan = readPlan({ root: dir, dir }, () => {});
  if (!plan?.stop) return undefined;
  const { complete, rule } = plan.stop;
  return { ...plan, stop: { complete: clean(complete), rule: rule && { ...rule, baseline: clean(rule.baseline) } } };
}

async function read(attempt: AttemptHandle, kinds: ArtifactKind[]): Promise<AttemptArtifacts> {
  const artifacts: AttemptArtifacts = {};
  for (const kind of kinds) {
    const value = kind === "diff" ? (await attempt.diff())?.windows : await attempt[kind]();
    if (Buffer.byteLength(JSON.stringify(value ?? null)) > MAX_FILE_BYTES) {
      throw new Error(`the ${kind} of ${attempt.locator} is over 50 MiB: leave "${kind}" out of \`artifacts\``);
    }
    Object.assign(artifacts, { [kind]: value ?? undefined });
  }
  return artifacts;
}

function mapText<T>(value: T, redact: Redactor, isFree?: boolean): T;
function mapText(value: unknown, redact: Redactor, isFree = false): unknown {
  if (typeof value === "string") return redact(value);
  if (Array.isArray(value)) return value.map((item: unknown) => mapText(item, redact, isFree));
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => {
      if (!isFree && STRUCTURAL.has(key) && !isRecord(member)) return [key, member];
      const isName = !isFree && /^[a-z][a-z0-9]{0,20}$/i.test(key);
      return [isName ? key : redact(key), mapText(member, redact, isFree || FREE_FORM.has(key))];
    }),
  );
}
