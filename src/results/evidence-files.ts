import { constants } from "node:buffer";
import { type DiffWindow, toDiffWindow, type WindowChange } from "../core/changes.ts";
import type { Truncation } from "../core/events.ts";
import type { AttemptEvidence } from "../core/evidence.ts";
import { redact, redactBytes } from "../core/redact.ts";
import { ancestorsOf } from "../sandbox/names.ts";
import { type ArtifactKind, artifactFileOf, BLOBS_DIR, SOURCES_DIR, TURNS_FILE } from "./format.ts";
import { evalDirOf, hashedName } from "./layout.ts";
import { hashEvalSource, normalizeEvalSource } from "./source-text.ts";
import { type Storable, toStorable } from "./storable.ts";
import { packTurns } from "./turn-records.ts";

const MAX_STRING_BYTES = 262_144;
const MAX_DIFF_BYTES = 64 * 2 ** 20;
const MAX_FILE_BYTES = constants.MAX_STRING_LENGTH;
const MAX_PATH_LENGTH = 400;

/** In an attempt's folder, for the artifacts of its turns. */
export const FILES_DIR = "files";

/** `diff` stands in for the turns' changes, for a writer that has no turn records. */
export type WritableEvidence = AttemptEvidence & { diff?: DiffWindow[] };

export interface EvidenceFiles {
  /** By name in the attempt's folder. */
  own: Map<string, string | Uint8Array>;
  /** By path in the snapshot. They are named by content, so each is written once. */
  shared: Map<string, string | Uint8Array>;
  /** Names of the files that were too long for a string. */
  leftOut?: string[];
}

export type SourceFiles = Map<string, { sha256: string; json: string }>;

/** Redacts, truncates and serializes. `sourceFiles` remembers sources, which most attempts of a snapshot share. */
export function toEvidenceFiles(evidence: WritableEvidence, sourceFiles: SourceFiles): EvidenceFiles {
  const files: EvidenceFiles = { own: new Map(), shared: new Map() };
  const add = (kind: ArtifactKind, value: unknown): void => {
    if (value !== undefined) addJson(files, artifactFileOf(kind), value);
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
  if (evidence.agentSetup !== undefined) add("agentSetup", toStorable(evidence.agentSetup).value);
  if (evidence.diff ?? evidence.turns.some(({ changes }) => changes))
    add("diff", toStorable(evidence.diff ?? windowsOf(evidence)).value);

  const sources = evidence.sources.map(({ path, content }) => {
    const file = sourceFiles.get(content) ?? toSourceFile(content);
    sourceFiles.set(content, file);
    files.shared.set(`${SOURCES_DIR}/${file.sha256}.json`, file.json);
    return { path: redact(path), sha256: file.sha256 };
  });
  if (sources.length > 0) add("sources", sources);

  const { turns, blobs } = packTurns(evidence.turns, evidence.events, events);
  if (turns.length > 0) addJson(files, TURNS_FILE, turns);
  for (const [name, bytes] of blobs) files.shared.set(`${BLOBS_DIR}/${name}`, bytes);
  if (evidence.turns.some(({ artifacts }) => artifacts))
    for (const [name, bytes] of artifactsOf(evidence)) files.own.set(name, redactBytes(bytes));
  return files;
}

/** Losing one file is better than losing the attempt. */
function addJson(files: EvidenceFiles, name: string, value: unknown): void {
  const json = readableJson(value);
  if (json === undefined) (files.leftOut ??= []).push(name);
  else files.own.set(name, json);
}

/** Node reads no file into a string that has more bytes than a string may have characters. */
function readableJson(value: unknown): string | undefined {
  try {
    const json = JSON.stringify(value);
    return json.length * 3 <= MAX_FILE_BYTES || Buffer.byteLength(json) <= MAX_FILE_BYTES ? json : undefined;
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** The agent chose these names. Any that could leave the folder, pass for an attempt or collide gets a hashed one. */
function artifactsOf({ turns }: AttemptEvidence): Map<string, Uint8Array> {
  const artifacts = turns.flatMap((turn) => turn.artifacts ?? []);
  const named = artifacts.map(({ path, bytes }) => ({ name: redact(path).split("/").map(evalDirOf).join("/"), bytes }));
  const folders = new Set(named.flatMap(({ name }) => ancestorsOf(name.toLowerCase())));
  const isUsable = (name: string): boolean => name.length <= MAX_PATH_LENGTH && !folders.has(name.toLowerCase());
  return new Map(named.map(({ name, bytes }) => [`${FILES_DIR}/${isUsable(name) ? name : hashedName(name)}`, bytes]));
}

function withTruncations<T extends { truncated?: Truncation[] }>({ value, truncated }: Storable<T>): T {
  return truncated.length > 0 ? { ...value, truncated: [...(value.truncated ?? []), ...truncated] } : value;
}

function windowsOf({ turns }: AttemptEvidence): DiffWindow[] {
  const windows = turns.flatMap(({ label, changes }) => (changes ? [toDiffWindow(label, changes.files)] : []));
  cutLargest(windows.flatMap(({ changes }) => Object.values(changes)));
  return windows;
}

/** `diff.json` repeats a file for each turn that touches it. What it leaves out is still in the turns' blobs. */
function cutLargest(changes: WindowChange[]): void {
  const sizeOf = ({ before = "", after = "" }: WindowChange): number =>
    Buffer.byteLength(before) + Buffer.byteLength(after);
  const sized = changes.map((change) => ({ change, size: sizeOf(change) }));
  let total = 0;
  for (const { change, size } of sized.sort((a, b) => a.size - b.size)) {
    total += size;
    if (total > MAX_DIFF_BYTES) Object.assign(change, { before: undefined, after: undefined, cut: true });
  }
}

function toSourceFile(text: string): { sha256: string; json: string } {
  const content = redact(normalizeEvalSource(text));
  return { sha256: hashEvalSource(content), json: JSON.stringify({ content }) };
}
