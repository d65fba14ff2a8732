import type { FileChange, FileVersion } from "../core/changes.ts";
import type { StreamEvent } from "../core/events.ts";
import type { TurnRecord } from "../core/evidence.ts";
import { sha256 } from "../core/hash.ts";
import { redactBytes } from "../core/redact.ts";
import { type Storable, toStorable } from "./storable.ts";

/** Replay needs whole text, so this limit is far above that of `events.json`. */
const MAX_TEXT_BYTES = 32 * 2 ** 20;

/** A turn as `turns.json` holds it. Files' bytes are in the snapshot's `blobs` folder, named by their hash. */
export interface StoredTurn extends Omit<TurnRecord, "events"> {
  /** A stretch of `events.json` where that holds them whole, and otherwise the events themselves. */
  events: { from: number; count: number } | StreamEvent[];
}

export interface PackedTurns {
  turns: StoredTurn[];
  blobs: Map<string, Uint8Array>;
}

/** `stored` is what `events.json` holds for each of `events`. */
export function packTurns(turns: TurnRecord[], events: StreamEvent[], stored: Storable<StreamEvent>[]): PackedTurns {
  const blobs = new Map<string, Uint8Array>();
  const positions = new Map(events.map((event, index) => [event, index]));

  function pack(turn: TurnRecord): StoredTurn {
    const loss = new Set(turn.loss);
    const from = turn.events[0] ? (positions.get(turn.events[0]) ?? -1) : 0;
    const shared = stored.slice(from, from + turn.events.length);
    const isShared = turn.events.every((event, at) => event === events[from + at] && !shared[at]?.truncated.length);
    const withoutBytes = mapVersions(turn, ({ bytes, ...version }) => {
      const clean = bytes && redactBytes(bytes);
      if (clean) blobs.set(version.sha256, clean);
      if (clean !== bytes) loss.add("redacted");
      if (!bytes) loss.add("cut");
      return version;
    });
    const record = toStorable<StoredTurn>(
      Object.assign({}, withoutBytes, {
        artifacts: undefined,
        events: isShared ? { from, count: shared.length } : turn.events,
      }),
      MAX_TEXT_BYTES,
    );
    for (const part of isShared ? [record, ...shared] : [record]) {
      if (part.redacted) loss.add("redacted");
      if (part.approximate || part.truncated.length > 0) loss.add("cut");
    }
    if (turn.events.some((event) => event.truncated?.length)) loss.add("cut");
    return loss.size > 0 ? { ...record.value, loss: [...loss] } : record.value;
  }

  return { turns: turns.map(pack), blobs };
}

/** Whatever has gone missing or been damaged since it was stored marks its turn as cut. */
export function unpackTurn(turn: StoredTurn, all: StreamEvent[], blobs: Map<string, Uint8Array>): TurnRecord {
  const loss = new Set(turn.loss);
  const stretch = turn.events;
  const events = Array.isArray(stretch) ? stretch : all.slice(stretch.from, stretch.from + stretch.count);
  if (!Array.isArray(stretch) && events.length < stretch.count) loss.add("cut");
  const record = mapVersions({ ...turn, events }, (version) => {
    const bytes = blobs.get(version.sha256);
    if (bytes && (loss.has("redacted") || sha256(bytes) === version.sha256)) return { ...version, bytes };
    loss.add("cut");
    return version;
  });
  return loss.size > 0 ? { ...record, loss: [...loss] } : record;
}

export function blobNamesOf(turns: StoredTurn[]): Set<string> {
  const files = turns.flatMap((turn) => [...(turn.changes?.files ?? []), ...(turn.setupChanges ?? [])]);
  return new Set(files.flatMap(({ before, after }) => [before?.sha256 ?? [], after?.sha256 ?? []].flat()));
}

function mapVersions(turn: TurnRecord, change: (version: FileVersion) => FileVersion): TurnRecord {
  if (!turn.changes && !turn.setupChanges) return turn;
  const inFiles = (files: FileChange[]): FileChange[] =>
    files.map(({ path, before, after }) => ({
      path,
      ...(before && { before: change(before) }),
      ...(after && { after: change(after) }),
    }));
  return {
    ...turn,
    ...(turn.changes && { changes: { ...turn.changes, files: inFiles(turn.changes.files) } }),
    ...(turn.setupChanges && { setupChanges: inFiles(turn.setupChanges) }),
  };
}
