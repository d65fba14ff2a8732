import type Docker from "dockerode";
import fs from "node:fs";
import { posix } from "node:path";
import { shortHash } from "../../../../core/hash.ts";
import { itemsOf, type Fields } from "../../../../core/wire.ts";
import { walkHost } from "../../../host-files.ts";
import type { FileEntry } from "../../../provider.ts";
import { packTar } from "../../../tar.ts";
import { RESULTS_FOLDER } from "../context.ts";
import { isInside } from "./host-access.ts";
import { bindsOf, type ComposeModel } from "./model.ts";

// A folder of the task that a service may write is copied for each attempt. Mounted as written, it would carry one
// attempt's work into the next, and change the task itself.

const isFile = (path: string): boolean => fs.statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;

export const volumeFor = (source: string): string => `copy-${shortHash(source)}`;

export function copiedSourcesOf({ root, services }: ComposeModel): Set<string> {
  const binds = Object.values(services).flatMap(bindsOf);
  const copied = binds.filter(
    ({ source, isReadOnly }) => !(isReadOnly && fs.existsSync(source)) && isInside(root, source),
  );
  return new Set(copied.map(({ source }) => source));
}

/** A copied folder is a volume, which services share as they would the folder. A copied file needs no mount. */
export function mountsOf(service: Fields, copied: ReadonlySet<string>): Fields[] {
  return itemsOf(service.volumes).flatMap((mount): Fields[] => {
    const { type, source, target, read_only } = mount;
    if (type !== "bind" || !copied.has(String(source))) return [mount];
    if (isFile(String(source))) return [];
    return [{ type: "volume", source: volumeFor(String(source)), target, read_only, volume: { nocopy: true } }];
  });
}

/** Copies a service's mounts into its container, which must not have started yet. The copies belong to `user`. */
export async function copyMounts(
  container: Docker.Container,
  service: Fields,
  copied: ReadonlySet<string>,
  user: string,
): Promise<void> {
  const [isNumber, uid = 0, gid = uid] = /^(\d+)(?::(\d+))?$/.exec(user) ?? [];
  const owner = { uid: Number(uid), gid: Number(gid) };
  for (const { source, target, isReadOnly } of bindsOf(service)) {
    if (!copied.has(source) || (isReadOnly && !isFile(source))) continue;
    // A folder gets its mode and owner only when it is unpacked from a parent folder. But a read-only container takes
    // files only inside the mount.
    const path = service.read_only && !isFile(source) ? target : "/";
    const entries = [...entriesAt(source)].map((each) => ({
      ...each,
      path: posix.join(posix.relative(path, target), each.path),
    }));
    await container.putArchive(packTar(entries, owner), { path, ...(!isNumber && { copyUIDGID: true }) });
  }
}

/** A file or a folder as `.`, and all within it. A missing one is an empty folder, as it is to Docker. */
export function* entriesAt(source: string): Generator<FileEntry> {
  const mode = (fs.statSync(source, { throwIfNoEntry: false })?.mode ?? 0o777) & 0o777;
  if (isFile(source)) return yield { path: ".", kind: "file", mode, bytes: fs.readFileSync(source) };
  yield { path: ".", kind: "folder", mode, bytes: new Uint8Array() };
  if (fs.existsSync(source)) yield* walkHost(source, (path) => (path === RESULTS_FOLDER ? "skip" : "take"));
}
