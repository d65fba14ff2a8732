import { decodeName, encodeName } from "./names.ts";
import type { FileEntry } from "./provider.ts";

// Tar libraries treat names as UTF-8, which would merge two names that differ only in a stray byte.

export interface TarEntry extends FileEntry {
  /** In seconds. Default: now. */
  mtime?: number;
}

export interface Owner {
  uid: number;
  gid: number;
}

const BLOCK = 512;
const NAME_FIELD = 100;
const TYPE_OF = { file: "0", link: "2", folder: "5" } as const;
const NOTHING = Buffer.alloc(0);
const ZEROS = Buffer.alloc(2 * BLOCK);

/** Writes the GNU format, which GNU tar, busybox and bsdtar all read. A leading slash is dropped. */
export function packTar(entries: readonly TarEntry[], owner: Owner = { uid: 0, gid: 0 }): Buffer {
  const parts: Uint8Array[] = [];
  const now = Math.floor(Date.now() / 1000);
  for (const { path, kind, mode, bytes, mtime = now } of entries) {
    const add = (type: string, name: Uint8Array, target: Uint8Array, body: Uint8Array): void => {
      const numbers = { mode, mtime, size: body.length, ...owner };
      parts.push(header(type, name, target, numbers), body, ZEROS.subarray(0, -body.length & (BLOCK - 1)));
    };
    const addLong = (type: string, text: Uint8Array): void => {
      if (text.length < NAME_FIELD) return;
      add(type, Buffer.from("././@LongLink"), NOTHING, Buffer.concat([text, Buffer.of(0)]));
    };
    const name = encodeName(path.replace(/^\/+/, ""));
    const target = kind === "link" ? bytes : NOTHING;
    addLong("K", target);
    addLong("L", name);
    add(TYPE_OF[kind], name, target, kind === "file" ? bytes : NOTHING);
  }
  return Buffer.concat([...parts, ZEROS]);
}

type Numbers = Owner & { mode: number; size: number; mtime: number };

function header(type: string, name: Uint8Array, target: Uint8Array, numbers: Numbers): Buffer {
  const block = Buffer.alloc(BLOCK);
  const octal = (value: number, at: number, width: number): number =>
    block.write(value.toString(8).padStart(width, "0"), at, width);
  block.set(name.subarray(0, NAME_FIELD));
  octal(numbers.mode, 100, 7);
  octal(numbers.uid, 108, 7);
  octal(numbers.gid, 116, 7);
  octal(numbers.size, 124, 11);
  octal(numbers.mtime, 136, 11);
  block.write(`        ${type}`, 148);
  block.set(target.subarray(0, NAME_FIELD), 157);
  block.write("ustar  ", 257);
  let checksum = 0;
  for (let at = 0; at < 265; at++) checksum += block[at] ?? 0;
  block.write(`${checksum.toString(8).padStart(6, "0")}\0`, 148);
  return block;
}

/**
 * Reads one archive, or several end to end. Paths lose a leading `./`, and a hard link becomes a copy.
 * Pipes, devices and an entry that is cut short are left out. Contents are views of the archive.
 */
export function unpackTar(bytes: Uint8Array): TarEntry[] {
  const archive = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const entries = new Map<string, TarEntry>();
  let long: { path?: Buffer; linkpath?: Buffer } = {};
  for (let at = 0; at + BLOCK <= archive.length;) {
    const block = archive.subarray(at, (at += BLOCK));
    if (block[0] === 0) continue;
    const size = numberAt(block, 124, 12);
    if (at + size > archive.length) break;
    const body = archive.subarray(at, at + size);
    at += Math.ceil(size / BLOCK) * BLOCK;
    const type = block.toString("latin1", 156, 157);
    if (type === "L") long.path = untilNul(body);
    else if (type === "K") long.linkpath = untilNul(body);
    else if (type === "x") long = paxRecords(body);
    else {
      const path = cleanPath(long.path ?? shortName(block));
      const content = contentOf(type, body, long.linkpath ?? untilNul(block.subarray(157, 257)), entries);
      const [mode, mtime] = [numberAt(block, 100, 8) & 0o7777, numberAt(block, 136, 12)];
      if (content && path) entries.set(path, { path, kind: content.kind, bytes: content.bytes, mode, mtime });
      long = {};
    }
  }
  return [...entries.values()];
}

type Content = Pick<FileEntry, "kind" | "bytes">;

function contentOf(type: string, body: Buffer, target: Buffer, earlier: Map<string, Content>): Content | undefined {
  if (type === "0" || type === "\0") return { kind: "file", bytes: body };
  if (type === "1") return earlier.get(cleanPath(target));
  if (type === "2") return { kind: "link", bytes: target };
  return type === "5" ? { kind: "folder", bytes: NOTHING } : undefined;
}

function shortName(block: Buffer): Buffer {
  const name = untilNul(block.subarray(0, NAME_FIELD));
  const hasPrefix = block.toString("latin1", 257, 263) === "ustar\0" && block[345] !== 0;
  return hasPrefix ? Buffer.concat([untilNul(block.subarray(345, 500)), Buffer.from("/"), name]) : name;
}

/** Each record is `<length> <key>=<value>\n`. */
function paxRecords(body: Buffer): Record<string, Buffer> {
  const records = new Map<string, Buffer>();
  for (let rest = body; rest.length > 0;) {
    const length = Number.parseInt(rest.toString("latin1", 0, 20));
    if (!(length > 0)) break;
    const equals = rest.indexOf("=");
    records.set(rest.toString("latin1", rest.indexOf(" ") + 1, equals), rest.subarray(equals + 1, length - 1));
    rest = rest.subarray(length);
  }
  return Object.fromEntries(records);
}

function cleanPath(name: Buffer): string {
  return decodeName(name).replace(/^(\.(\/|$))+|\/$/g, "");
}

function numberAt(block: Buffer, at: number, width: number): number {
  return Math.max(Number.parseInt(block.toString("latin1", at, at + width), 8) || 0, 0);
}

function untilNul(bytes: Buffer): Buffer {
  const end = bytes.indexOf(0);
  return end < 0 ? bytes : bytes.subarray(0, end);
}
