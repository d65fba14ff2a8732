import type { DiffData, DiffWindow } from "../../core/changes.ts";
import type { JsonValue } from "../../core/json.ts";
import { registerSecretsIn } from "../../core/redact.ts";
import type { EvalResult, LocalizedText, StoredResult } from "../../core/result.ts";
import type { WritableEvidence } from "../evidence-files.ts";
import type { Producer, SnapshotHeader } from "../format.ts";
import { sequenceAmong } from "../merge-order.ts";
import { openSnapshot, type SnapshotWriter } from "../snapshot-writer.ts";
import { openStore } from "../store.ts";

export interface AttemptArtifacts extends Pick<EvalResult, "events" | "trace" | "o11y" | "sources"> {
  diff?: DiffData | DiffWindow[];
  agentSetup?: JsonValue;
}

export interface SnapshotDeclaration extends SnapshotHeader {
  completedAt?: string;
}

export interface ResultsWriterOptions {
  producer: Producer;
  /** The start time of the snapshots that `writeAttemptFor` opens. */
  snapshotStartedAt?: string;
}

export interface OpenSnapshot {
  dir: string;
  writeAttempt(entry: StoredResult, artifacts?: AttemptArtifacts): Promise<void>;
}

export interface ResultsWriter {
  /** One snapshot for each experiment: asking again gives the same one. */
  snapshot(declaration: SnapshotDeclaration): Promise<OpenSnapshot>;
  /** Stores a result with the evidence that it holds, in its experiment's snapshot. */
  writeAttemptFor(result: EvalResult): Promise<void>;
  snapshotDirs(): { experimentId: string; dir: string }[];
  /** Marks the snapshots as finished. It can be called once. */
  finish(options?: { name?: LocalizedText }): Promise<void>;
}

/** Results that were made elsewhere are placed as merged ones are. */
function sequenceByStart(root: string, { startedAt }: SnapshotHeader): number {
  return sequenceAmong(openStore(root, () => {}).snapshots, { startedAt }) ?? 0;
}

/** Writes results that `show`, `view` and `compare` can read. The values of key-like environment variables are redacted. */
export function createResultsWriter(
  root: string,
  { producer, snapshotStartedAt }: ResultsWriterOptions,
): ResultsWriter {
  registerSecretsIn(process.env);
  const open = new Map<string, { writer: SnapshotWriter; completedAt?: string }>();
  let isFinished = false;

  function requireUnfinished(): void {
    if (isFinished) throw new Error("this results writer has finished: create another");
  }

  function writerFor({ completedAt, ...header }: SnapshotDeclaration): SnapshotWriter {
    requireUnfinished();
    const snapshot = open.get(header.experimentId) ?? {
      writer: openSnapshot(root, { ...header, producer, sequence: sequenceByStart(root, header) }),
      completedAt,
    };
    open.set(header.experimentId, snapshot);
    return snapshot.writer;
  }

  return {
    async snapshot(declaration) {
      const { dir } = writerFor(declaration);
      return { dir, writeAttempt: async (entry, artifacts) => store(writerFor(declaration), entry, artifacts) };
    },
    async writeAttemptFor(result) {
      const { experimentId, agent, model, experiment } = result;
      if (experimentId === undefined) throw new TypeError(`the result of ${result.id} has no experimentId`);
      const startedAt = snapshotStartedAt ?? result.startedAt ?? new Date().toISOString();
      store(writerFor({ experimentId, agent, model, experiment, startedAt }), result, result);
    },
    snapshotDirs: () => [...open].map(([experimentId, { writer }]) => ({ experimentId, dir: writer.dir })),
    async finish({ name } = {}) {
      requireUnfinished();
      isFinished = true;
      for (const { writer, completedAt } of open.values()) writer.finish({ name, completedAt });
    },
  };
}

function store(writer: SnapshotWriter, entry: StoredResult, artifacts: AttemptArtifacts = {}): void {
  writer.write(withoutContext(entry), toEvidence(artifacts));
}

/** Leaves out what the snapshot holds, and the evidence. */
export function withoutContext(result: StoredResult & Partial<EvalResult> & AttemptArtifacts): StoredResult {
  const stored = { ...result };
  const elsewhere = [
    "experimentId",
    "agent",
    "model",
    "experiment",
    "events",
    "sources",
    "o11y",
    "trace",
    "diff",
    "agentSetup",
  ] as const;
  for (const key of elsewhere) delete stored[key];
  return stored;
}

export function toEvidence({
  events = [],
  sources = [],
  trace,
  o11y,
  agentSetup,
  diff,
}: AttemptArtifacts): WritableEvidence {
  return { events, sources, trace, o11y, agentSetup, turns: [], diff: Array.isArray(diff) ? diff : diff?.windows };
}
