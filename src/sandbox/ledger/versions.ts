import type { FileVersion } from "../../core/changes.ts";
import { sha256 } from "../../core/hash.ts";
import { compareText } from "../../core/json.ts";
import type { Instance } from "../provider.ts";
import { MIB } from "../script.ts";
import type { TarEntry } from "../tar.ts";
import { fetchContents, fetchHashes, type Limits, type Stat } from "./scan.ts";

/** A larger file is recorded by its hash alone. */
const MAX_FILE_BYTES = 32 * MIB;
/** Past this in one scan, a file is not even hashed: it counts as changed whenever its stamp has. */
const MAX_HASHED_BYTES = 512 * MIB;

export interface Wanted extends Stat {
  path: string;
}

/** The version of a file that could not be hashed. It depends on nothing that differs between two sandboxes. */
function unread({ kind, mode, size }: Stat): FileVersion {
  return { kind, mode, size, sha256: sha256(`unread ${size}`) };
}

export function isUnread(version: FileVersion): boolean {
  return !version.bytes && version.sha256 === unread({ ...version, changedBy: 0 }).sha256;
}

/** Brings the files' contents to the host, smallest first, until `budget` bytes are spent. The rest are hashed. */
export async function readVersions(
  instance: Instance,
  wanted: Wanted[],
  { sentAlong, budget, limits }: { sentAlong: TarEntry[]; budget: number; limits: Limits },
): Promise<Map<string, FileVersion>> {
  const [toRead, toHash]: [string[], string[]] = [[], []];
  let [read, hashed] = [0, 0];
  for (const { path, size, kind } of wanted.toSorted((a, b) => a.size - b.size || compareText(a.path, b.path))) {
    if (kind === "link" || (size <= MAX_FILE_BYTES && (read += size) <= budget)) toRead.push(path);
    else if ((hashed += size) <= MAX_HASHED_BYTES) toHash.push(path);
  }
  const contents = new Map(sentAlong.map((entry) => [entry.path, entry]));
  const missing = toRead.filter((path) => !contents.has(path));
  const [fetched, hashList] = await Promise.all([
    fetchContents(instance, missing, limits),
    fetchHashes(instance, toHash, limits),
  ]);
  for (const entry of fetched) contents.set(entry.path, entry);
  const hashes = new Map(toHash.map((path, index) => [path, hashList[index]]));
  const versionOf = (file: Wanted): FileVersion => {
    const [content, hash] = [contents.get(file.path), hashes.get(file.path)];
    if (content?.kind !== file.kind) return hash ? { ...unread(file), sha256: hash } : unread(file);
    // A copy, so that one small file does not keep a whole archive in memory.
    const bytes = Buffer.from(content.bytes);
    return { kind: file.kind, mode: file.mode, size: bytes.length, sha256: sha256(bytes), bytes };
  };
  return new Map(wanted.map((file) => [file.path, versionOf(file)]));
}
