import { type DiffWindow, toDiffWindow } from "../core/changes.ts";
import type { Truncation } from "../core/events.ts";
import type { AttemptEvidence } from "../core/evidence.ts";
import { redact } from "../core/redact.ts";
import { type ArtifactKind, artifactFileOf, BLOBS_DIR, SOURCES_DIR, TURNS_FILE } from "./format.ts";
import { hashEvalSource, normalizeEvalSource } from "./source-text.ts";
import { type Storable, toStorable } from "./storable.ts";
import { packTurns } from "./turn-records.ts";

const MAX_STRING_BYTES = 262_144;

/** `diff` stands in for the turns' changes, for a writer that has no turn records. */
export type WritableEvidence = AttemptEvidence & { diff?: DiffWindow[] };

export interface EvidenceFiles {
  /** By name in the attempt's folder. */
  own: Map<string, string | Uint8Array>;
  /** By path in the snapshot. They are named by content, so each is written once. */
  shared: Map<string, string | Uint8Array>;
}

export type SourceFiles = Map<string, { sha256: string; json: string }>;

/** Redacts, truncates and serializes. `sourceFiles` remembers sources, which most attempts of a snapshot share. */
export function toEvidenceFiles(evidence: WritableEvidence, sourceFiles: SourceFiles): EvidenceFiles {
  const files: EvidenceFiles = { own: new Map(), shared: new Map() };
  const add = (kind: ArtifactKind, value: unknown): void => {
    if (value !== undefined) files.own.set(artifactFileOf(kind), JSON.stringify(value));
  };

  const events = evidence.events.map((event) => toStorable(event, MAX_STRING_BYTES));
  if (events.length > 0) add("events", events.map(withTruncations));
  if (evidence.trace?.length) {
    add(
      "trace",
      evidence.trace.map((span) => withTruncations(toStorable(span, MAX_STRING_BYTES))),
    );
  }
  add("o11y", toStorable(evidence.o11y, MAX_STRING_BYTES).value);
  add("agentSetup", toStorable(evidence.agentSetup).value);
  add("diff", toStorable(evidence.diff ?? windowsOf(evidence)).value);

  const sources = evidence.sources.map(({ path, content }) => {
    const file = sourceFiles.get(content) ?? toSourceFile(content);
    sourceFiles.set(content, file);
    files.shared.set(`${SOURCES_DIR}/${file.sha256}.json`, file.json);
    return { path: redact(path), sha256: file.sha256 };
  });
  if (sources.length > 0) add("sources", sources);

  const { turns, blobs } = packTurns(evidence.turns, evidence.events, events);
  if (turns.length > 0) files.own.set(TURNS_FILE, JSON.stringify(turns));
  for (const [name, bytes] of blobs) files.shared.set(`${BLOBS_DIR}/${name}`, bytes);
  return files;
}

function withTruncations<T extends { truncated?: Truncation[] }>({ value, truncated }: Storable<T>): T {
  return truncated.length > 0 ? { ...value, truncated: [...(value.truncated ?? []), ...truncated] } : value;
}

function windowsOf({ turns }: AttemptEvidence): DiffWindow[] | undefined {
  const windows = turns.flatMap(({ label, changes }) => (changes ? [toDiffWindow(label, changes.files)] : []));
  return windows.length > 0 ? windows : undefined;
}

function toSourceFile(text: string): { sha256: string; json: string } {
  const content = redact(normalizeEvalSource(text));
  return { sha256: hashEvalSource(content), json: JSON.stringify({ content }) };
}
