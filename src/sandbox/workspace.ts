import { posix } from "node:path";
import type { FileChange } from "../core/changes.ts";
import { Fault } from "../core/errors.ts";
import { writeEntries } from "./files.ts";
import { ancestorsOf, decodeName, nameList } from "./names.ts";
import type { Instance } from "./provider.ts";
import { MIB, runScript, succeeded } from "./script.ts";
import { quote } from "./shell.ts";
import { type TarEntry, unpackTar } from "./tar.ts";

const MAX_ARCHIVE_MIB = 2048;

// Each argument is a letter and a path: make way for a Folder, Remove, or drop if Empty.
const CLEAR_EACH = `
for item; do
  path=./\${item#?}
  case $item in
    F*) if [ -L "$path" ] || { [ -e "$path" ] && [ ! -d "$path" ]; }; then rm -f "$path"
        elif [ -d "$path" ] && [ ! -w "$path" -o ! -x "$path" ]; then chmod u+rwx "$path"; fi ;;
    R*) if [ -L "$path" ] || [ -e "$path" ]; then
          rm -rf "$path" 2>/dev/null || { chmod -R u+rwx "$path"; rm -rf "$path"; }
        fi ;;
    E*) rmdir "$path" 2>/dev/null || : ;;
  esac || exit 255
done`;

const CLEAR = `cd "$1" && xargs -0 sh -c ${quote(CLEAR_EACH)} sh`;
const CLEAR_ALL = `cd "$1" && find . -mindepth 1 -maxdepth 1 -print0 | xargs -0 sh -c ${quote(
  `for path; do shift; set -- "$@" "R$path"; done; ${CLEAR_EACH}`,
)} sh`;

// A path under a link is not in the workspace. GNU tar exits 1 when a file changes as it is read, which does no harm.
const PACK_EACH = `
for path; do
  shift; above=\${path%/*}
  while [ "$above" != . ] && [ ! -L "$above" ]; do above=\${above%/*}; done
  if [ "$above" = . ] && { [ -e "$path" ] || [ -L "$path" ]; }; then set -- "$@" "$path"; fi
done
[ $# = 0 ] || tar -cf - "$@" || [ $? = 1 ]`;

/** Makes the workspace what it was after a turn. As in git, a folder whose last file is deleted goes too. */
export async function applyChanges(instance: Instance, files: readonly FileChange[]): Promise<void> {
  const entries = files.flatMap(({ path, after }): TarEntry[] => {
    if (!after) return [];
    if (after.bytes) return [{ path: inWorkspace(path), kind: after.kind, mode: after.mode, bytes: after.bytes }];
    throw new Fault(`the record does not hold the content of ${path}`, { code: "replay-incomplete" });
  });
  const paths = files.map(({ path }) => inWorkspace(path));
  const emptied = foldersAbove(files.filter(({ after }) => !after).map(({ path }) => inWorkspace(path)));
  await clear(instance, paths, emptied.reverse());
  await writeEntries(instance, notUnderLinks(entries), instance.workdir);
}

/** A tar of the whole workspace, excluded folders too, or of those of the given paths that exist. */
export async function readWorkspace(instance: Instance, paths?: readonly string[]): Promise<Uint8Array> {
  const error = (): Fault =>
    new Fault(`the workspace holds more than ${MAX_ARCHIVE_MIB} MiB, which is too much to copy`, {
      code: "workspace-too-large",
    });
  const outcome = await runScript(instance, {
    text: `cd "$1" || exit 0; xargs -0 sh -c ${quote(PACK_EACH)} sh`,
    args: [instance.workdir],
    stdin: nameList((paths ?? ["."]).map((path) => `./${inWorkspace(path)}`)),
    privileged: true,
    limit: { bytes: MAX_ARCHIVE_MIB * MIB, error },
  });
  return succeeded(outcome, "read the workspace");
}

/** The files and links of the workspace, but for those at or below one of the base names. */
export async function readFilesWithout(instance: Instance, names: readonly string[]): Promise<TarEntry[]> {
  const pruned = names.map((name) => `-name ${quote(name)} -prune -o`).join(" ");
  const text = `cd "$1" || exit 0; find . ${pruned} ! -type d -print0`;
  const listing = succeeded(
    await runScript(instance, { text, args: [instance.workdir], privileged: true }),
    "list the workspace",
  );
  const paths = decodeName(listing).split("\0").filter(Boolean);
  return paths.length > 0 ? unpackTar(await readWorkspace(instance, paths)) : [];
}

/** Writes files in place of whatever is at their paths. It never writes through a link. */
export async function replaceFiles(instance: Instance, files: TarEntry[]): Promise<void> {
  const entries = files.map((file) => ({ ...file, path: inWorkspace(file.path) }));
  await clear(
    instance,
    entries.map(({ path }) => path),
  );
  await writeEntries(instance, notUnderLinks(entries), instance.workdir);
}

/** Makes the workspace, or just the given paths, exactly what the archive has. It never writes through a link. */
export async function replaceInWorkspace(
  instance: Instance,
  archive: Uint8Array,
  paths?: readonly string[],
): Promise<void> {
  const roots = new Set((paths ?? ["."]).map(inWorkspace));
  const entries = unpackTar(archive)
    .map((entry) => ({ ...entry, path: inWorkspace(entry.path) }))
    .filter(({ path }) => [".", ...ancestorsOf(path), path].some((root) => roots.has(root)));
  if (roots.has(".")) {
    const script = { text: CLEAR_ALL, args: [instance.workdir], privileged: true };
    succeeded(await runScript(instance, script), "clear the workspace");
  } else await clear(instance, [...roots]);
  await writeEntries(instance, notUnderLinks(entries), instance.workdir);
}

/** Removes the paths, and first anything but a real folder that stands above them. */
async function clear(instance: Instance, paths: string[], dropIfEmpty: string[] = []): Promise<void> {
  if (paths.length === 0) return;
  const stdin = nameList([
    ...foldersAbove(paths).map((path) => `F${path}`),
    ...paths.map((path) => `R${path}`),
    ...dropIfEmpty.map((path) => `E${path}`),
  ]);
  const outcome = await runScript(instance, { text: CLEAR, args: [instance.workdir], stdin, privileged: true });
  succeeded(outcome, "remove files from the workspace");
}

/** Each folder comes before those within it. */
function foldersAbove(paths: string[]): string[] {
  return [...new Set(paths.flatMap(ancestorsOf))];
}

/** No real tree has a file below a link, but a forged archive or record could. */
function notUnderLinks(entries: TarEntry[]): TarEntry[] {
  const links = new Set(entries.filter(({ kind }) => kind === "link").map(({ path }) => path));
  return entries.filter(({ path }) => !ancestorsOf(path).some((folder) => links.has(folder)));
}

function inWorkspace(path: string): string {
  const normal = posix.normalize(path).replace(/(?<=.)\/$/, "");
  if (!/^(\/|\.\.(\/|$))/.test(normal)) return normal;
  throw new Fault(`${path} is not in the workspace: give a path relative to the workdir`, {
    code: "path-outside-workspace",
  });
}
