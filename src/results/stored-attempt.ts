import { existsSync, readdirSync } from "node:fs";
import { join, relative, resolve, sep } from "node:path";
import { type DiffData, toDiffData } from "../core/changes.ts";
import { messageOf } from "../core/errors.ts";
import type { StreamEvent } from "../core/events.ts";
import type { AttemptEvidence, TurnRecord } from "../core/evidence.ts";
import type { JsonValue } from "../core/json.ts";
import type { EvalResult, O11ySummary, SourceText, StoredResult } from "../core/result.ts";
import type { TraceSpan } from "../core/trace.ts";
import { readWithin, shown } from "./disk.ts";
import { FILES_DIR, type EvidenceFiles } from "./evidence-files.ts";
import { ARTIFACT_KINDS, artifactFileOf, BLOBS_DIR, SOURCES_DIR, TURNS_FILE } from "./format.ts";
import type { ArtifactKind, SnapshotMeta, Warn } from "./format.ts";
import { type Check, checkDiff, checkEvents, checkJson, checkO11y } from "./schemas.ts";
import { checkSource, checkSourceList, checkTrace, checkTurns } from "./schemas.ts";
import { blobNamesOf, type StoredTurn, unpackTurn } from "./turn-records.ts";

export interface StoredSnapshot {
  /** The results folder. Like `dir`, it is absolute. */
  root: string;
  dir: string;
  /** `dir` relative to `root`. */
  path: string;
  meta: SnapshotMeta;
  /** The attempt folders whose result was found unreadable so far. */
  damaged: Set<string>;
}

/** An attempt on disk. Evidence is read at each call; it is undefined when absent, or damaged, which also warns. */
export class StoredAttempt {
  readonly snapshot: StoredSnapshot;
  /** Relative to the snapshot. */
  readonly folder: string;
  readonly result: StoredResult;
  readonly locator: string;
  readonly #warn: Warn;

  constructor(snapshot: StoredSnapshot, folder: string, result: StoredResult, locator: string, warn: Warn) {
    this.snapshot = snapshot;
    this.folder = folder;
    this.result = result;
    this.locator = locator;
    this.#warn = warn;
  }

  /** Its folder, relative to the results root. */
  get path(): string {
    return `${this.snapshot.path}/${this.folder}`;
  }

  /** The result with its snapshot's context. */
  toEvalResult(result = this.result): EvalResult {
    const { experimentId, agent, model, experiment } = this.snapshot.meta;
    // Several times faster than spreading, which counts over 10,000 attempts.
    return Object.assign({}, result, { experimentId, agent }, model && { model }, experiment && { experiment });
  }

  events(): Promise<StreamEvent[] | undefined> {
    return this.#json(artifactFileOf("events"), checkEvents);
  }

  trace(): Promise<TraceSpan[] | undefined> {
    return this.#json(artifactFileOf("trace"), checkTrace);
  }

  o11y(): Promise<O11ySummary | undefined> {
    return this.#json(artifactFileOf("o11y"), checkO11y);
  }

  agentSetup(): Promise<JsonValue | undefined> {
    return this.#json(artifactFileOf("agentSetup"), checkJson);
  }

  async diff(): Promise<DiffData | undefined> {
    const windows = await this.#json(artifactFileOf("diff"), checkDiff);
    return windows && toDiffData(windows);
  }

  async sources(): Promise<SourceText[] | undefined> {
    const list = await this.#json(artifactFileOf("sources"), checkSourceList);
    if (!list) return undefined;
    const sources: SourceText[] = [];
    for (const { path, sha256 } of list) {
      const source = await this.#json(`${SOURCES_DIR}/${sha256}.json`, checkSource);
      if (source) sources.push({ path, content: source.content });
    }
    return sources;
  }

  /** Without their events and files' bytes. Undefined for an attempt with no turn, and for results of niceeval 0.6. */
  storedTurns(): Promise<StoredTurn[] | undefined> {
    return this.#json(TURNS_FILE, checkTurns);
  }

  async turns(): Promise<TurnRecord[] | undefined> {
    const turns = await this.storedTurns();
    if (!turns) return undefined;
    const events = (await this.events()) ?? [];
    const blobs = await this.#readAll([...blobNamesOf(turns)], (name) => `${BLOBS_DIR}/${name}`);
    return turns.map((turn) => unpackTurn(turn, events, blobs));
  }

  async evidence(): Promise<AttemptEvidence> {
    const [events = [], turns = [], sources = [], o11y, trace] = await Promise.all([
      this.events(),
      this.turns(),
      this.sources(),
      this.o11y(),
      this.trace(),
    ]);
    return { events, turns, sources, o11y, trace };
  }

  /** The evidence as stored, for a copy that stands on its own. */
  async files(): Promise<EvidenceFiles> {
    const sources = (await this.#json(artifactFileOf("sources"), checkSourceList)) ?? [];
    const blobs = blobNamesOf((await this.storedTurns()) ?? []);
    const own = [
      ...ARTIFACT_KINDS.map((kind: ArtifactKind) => artifactFileOf(kind)),
      TURNS_FILE,
      ...this.#gatheredFiles(),
    ];
    const shared = [
      ...sources.map(({ sha256 }) => `${SOURCES_DIR}/${sha256}.json`),
      ...[...blobs].map((name) => `${BLOBS_DIR}/${name}`),
    ];
    return { own: await this.#readAll(own), shared: await this.#readAll(shared) };
  }

  #gatheredFiles(): string[] {
    const folder = this.#placesOf(FILES_DIR).find((path) => existsSync(path));
    if (!folder) return [];
    const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    return files.map(({ parentPath, name }) =>
      join(FILES_DIR, relative(folder, parentPath), name).replaceAll(sep, "/"),
    );
  }

  async #readAll(names: string[], pathOf = (name: string): string => name): Promise<Map<string, Uint8Array>> {
    const found = new Map<string, Uint8Array>();
    for (const name of names) {
      const bytes = await this.#read(pathOf(name), (content) => content);
      if (bytes) found.set(name, bytes);
    }
    return found;
  }

  #json<T>(name: string, check: Check<T>): Promise<T | undefined> {
    return this.#read(name, (bytes) => check(JSON.parse(bytes.toString())));
  }

  async #read<T>(name: string, parse: (bytes: Buffer) => T): Promise<T | undefined> {
    for (const path of this.#placesOf(name)) {
      try {
        const bytes = await readWithin(this.snapshot.root, path);
        if (bytes) return parse(bytes);
      } catch (error) {
        this.#warn(`cannot read ${shown(path)} (${messageOf(error).replace(/\s+/g, " ")})`);
      }
    }
    return undefined;
  }

  /** Sources and blobs are shared by a snapshot. A reused attempt's evidence is where the attempt first ran. */
  #placesOf(name: string): string[] {
    const isShared = name.includes("/") && !name.startsWith(`${FILES_DIR}/`);
    const base = this.result.artifactBase?.split(/[/\\]/);
    const here = join(this.snapshot.dir, isShared ? "" : this.folder, name);
    return base ? [here, resolve(this.snapshot.root, ...(isShared ? base.slice(0, 2) : base), name)] : [here];
  }
}
