import fs from "node:fs";
import { join } from "node:path";
import { isClutter } from "../core/files.ts";
import { decodeName, encodeName } from "./names.ts";
import type { FileEntry } from "./provider.ts";

export type Selection = "take" | "skip" | "look-inside";

/**
 * The files, links and folders under a folder of the host, in order, with relative paths and without clutter.
 * Each call reads afresh through `node:fs`, where the runner learns what an attempt depends on.
 */
export function* walkHost(root: string, select: (path: string) => Selection, folder = ""): Generator<FileEntry> {
  const names = fs.readdirSync(onDisk(join(root, folder)), { encoding: "buffer" }).map(decodeName);
  for (const name of names.filter((each) => !isClutter(each)).sort()) {
    const path = folder ? `${folder}/${name}` : name;
    const selection = select(path);
    if (selection === "skip") continue;
    const source = onDisk(join(root, path));
    const stats = fs.lstatSync(source);
    const mode = stats.mode & 0o777;
    if (stats.isDirectory()) {
      if (selection === "take") yield { path, kind: "folder", mode: mode | 0o700, bytes: new Uint8Array() };
      yield* walkHost(root, select, path);
    } else if (selection === "take" && stats.isSymbolicLink()) {
      yield { path, kind: "link", mode: 0o777, bytes: fs.readlinkSync(source, "buffer") };
    } else if (selection === "take" && stats.isFile()) {
      yield { path, kind: "file", mode, bytes: fs.readFileSync(source) };
    }
  }
}

function onDisk(path: string): string | Buffer {
  return /\p{Surrogate}/u.test(path) ? encodeName(path) : path;
}
