import { decodeName, nameList } from "../names.ts";
import type { Instance } from "../provider.ts";
import { MIB, runScript, type Script, succeeded } from "../script.ts";
import { quote } from "../shell.ts";
import { type TarEntry, unpackTar } from "../tar.ts";
import { scopeOf } from "./scope.ts";

/** A folder that its owner may not change, or a file or folder that its owner may not even read. */
export interface Lock {
  /** Relative to the workdir, which is "" itself. */
  path: string;
  isUnreadable: boolean;
}

export interface Scan {
  locks: Lock[];
  /** The sandbox's clock as the scan began, in seconds. */
  at: number;
  /** Each file's and link's stamp, by path. Any write changes a stamp, as no user can set a file's ctime. */
  stamps: Map<string, string>;
  /** Each excluded folder. Where `find` cannot compare times, it comes with a checksum of its listing. */
  excluded: Map<string, string>;
  /** The excluded folders in which something is newer than `turnBegan`. Empty where `find` cannot compare times. */
  touched: string[];
  /** Contents of recently changed files, sent along in the hope of saving a second call. */
  contents: TarEntry[];
  /** What the scan was not allowed to look into. */
  denied: string | undefined;
}

export interface ScanRequest {
  prunes: string;
  /** Send along the files changed after this time. */
  contentsSince: number;
  /** At the end of a turn, the time of its beginning. */
  turnBegan?: number;
}

export type Limits = Pick<Script, "limit">;

const SENT_ALONG_BYTES = 8 * MIB;

const LIST_LOCKS = String.raw`find . \( \( -type d ! -perm -500 -o -type f ! -perm -400 \) -exec printf '\n//r %s/' {} + -o \
  -type d ! -perm -200 -exec printf '\n//w %s/' {} + -o -name '*' \) ${scopeOf({}).prunes} -prune 2>/dev/null`;

/**
 * Prints five sections, parted by NUL: the locks, the time, the entries, the marks of excluded folders, and a tar.
 * A workdir that is gone is empty, and of one that is locked `ls` says so.
 * Each record starts with "\n//", which no path holds. An entry is `<type><mode> <size> <ctime> <inode> ./<path>`.
 */
const scanScript = (prunes: string, withLocks: boolean): string => String.raw`
cd "$1" 2>/dev/null || { ls "$1/." >/dev/null; printf '\0'; date +%s; printf '\0\0\0'; exit 0; }
${withLocks ? LIST_LOCKS : ""}
printf '\0'
lists=$(mktemp -d) || exit 1
trap 'rm -rf "$lists"' EXIT
if [ "$PWD" = / ]; then system='-path ./proc -o -path ./sys -o -path ./dev'; else system='-name /'; fi
walk() { find . -mindepth 1 \( $system \) -prune -o "$@"; }
if find "$lists" -printf '%C@\0' 2>/dev/null; then
  walk ${prunes} -prune -printf '\n//d0 0 0 0 %p' -fprint0 "$lists/excluded" \
    -o \( -type f -o -type l \) -printf '\n//%y%m %s %C@ %i %p' -newerct "@$2" -size -1025k -fprint0 "$lists/new" ||
    [ $? = 1 ] || exit 1
  printf '\0'
  [ -z "$3" ] || [ ! -s "$lists/excluded" ] || xargs -0 sh -c 'find "$@" -newerct "@$0" -printf "\n//changed %H\0"' "$3" \
    <"$lists/excluded" 2>/dev/null | uniq -z | tr -d '\0'
  printf '\0'
  [ ! -s "$lists/new" ] || tar -cf - --no-recursion --null -T "$lists/new" 2>/dev/null | head -c ${SENT_ALONG_BYTES}
else
  if stat -c %s . >/dev/null 2>&1; then flag=-c format='//x%f %s %Z %i %n'; else flag=-f format='//x%Xp %z %c %i %N'; fi
  date +%s; printf '\0\n'
  walk \( ${prunes} -prune -o -type f -o -type l \) -exec stat $flag "$format" {} + || [ $? = 1 ] || exit 1
  printf '.\0'
  walk ${prunes} -prune -exec sh -c 'flag=$0 format=$1; shift; for folder; do
    sum=$(find "$folder" -print0 | xargs -0 stat $flag "$format" | { md5sum || cksum; }); printf "\n//%s %s" "$(echo $sum | tr -d " ")" "$folder"
  done' $flag "$format" {} + 2>/dev/null
  printf '\0'
fi
exit 0`;

/** Lists the workspace in one call. What comes back is only a claim: the ledger holds the record. */
export async function scanWorkspace(instance: Instance, request: ScanRequest, limits: Limits): Promise<Scan> {
  const args = [instance.workdir, request.contentsSince.toFixed(6), request.turnBegan?.toFixed(6) ?? ""];
  const text = scanScript(request.prunes, heedsLocks(instance));
  const outcome = await runScript(instance, { text, args, privileged: true, ...limits });
  let rest = succeeded(outcome, "list the workspace");
  const section = (): string => {
    const end = rest.indexOf(0);
    const part = decodeName(rest.subarray(0, end));
    rest = rest.subarray(end + 1);
    return part;
  };
  const locks = locksIn(section());
  const at = Number.parseFloat(section());
  const [stamps, excluded] = [new Map<string, string>(), new Map<string, string>()];
  for (const [stamp, path] of records(withoutStatEnding(section()))) {
    if (kindOf(stamp) === "folder") excluded.set(path, "");
    else stamps.set(path, stamp);
  }
  const touched: string[] = [];
  for (const [mark, path] of records(section())) {
    if (mark === "changed") touched.push(path);
    else excluded.set(path, mark);
  }
  const denied = /^.*Permission denied.*$/m.exec(outcome.stderr)?.[0];
  return { locks, at, stamps, excluded, touched, contents: unpackTar(rest), denied };
}

/** The part of a scan that is needed when a read or write has failed. */
export async function scanLocks(instance: Instance): Promise<Lock[]> {
  if (!heedsLocks(instance)) return [];
  const { stdout } = await runScript(instance, { text: `cd "$1" && ${LIST_LOCKS}`, args: [instance.workdir] });
  return locksIn(decodeName(stdout));
}

/** Locks matter only in a sandbox with one user. In any other, files are read and written as root. */
const heedsLocks = (instance: Instance): boolean => instance.singleUser === true;

function locksIn(section: string): Lock[] {
  return [...records(section)].map(([kind, path]) => ({ path: path.slice(0, -1), isUnreadable: kind === "r" }));
}

/** `stat` ends each record with a line break, where `find` starts each with one. */
function withoutStatEnding(listing: string): string {
  return listing.startsWith("\n//x") || listing === "\n." ? listing.slice(0, -2) : listing;
}

function* records(section: string): Generator<[string, string]> {
  for (const record of section.split("\n//").slice(1)) {
    const end = record.indexOf(" ./");
    yield [record.slice(0, end), record.slice(end + 3)];
  }
}

export interface Stat {
  kind: "file" | "link";
  mode: number;
  size: number;
  /** The latest moment at which the last change may have happened, given the precision of the sandbox's `stat`. */
  changedBy: number;
}

export function parseStamp(stamp: string): Stat {
  const [type = "", size, ctime = ""] = stamp.split(" ");
  const kind = kindOf(stamp) === "link" ? "link" : "file";
  const mode = kind === "link" ? 0o777 : Number.parseInt(type.slice(1), type.startsWith("x") ? 16 : 8) & 0o7777;
  return { kind, mode, size: Number(size), changedBy: Number(ctime) + (/\.\d*[1-9]/.test(ctime) ? 0 : 1) };
}

/** `find` gives the type as a letter; `stat` as the first hex digit of the mode. */
function kindOf(stamp: string): "file" | "link" | "folder" {
  if (stamp.startsWith("d") || stamp.startsWith("x4")) return "folder";
  return stamp.startsWith("l") || stamp.startsWith("xa") || stamp.startsWith("xA") ? "link" : "file";
}

/** Paths that have vanished, or may not be read, are left out. */
export async function fetchContents(instance: Instance, paths: string[], limits: Limits): Promise<TarEntry[]> {
  if (paths.length === 0) return [];
  return unpackTar(await forEachPath(instance, "tar -cf - --no-recursion", paths, limits));
}

const HASH_EACH = `for path; do echo "$([ -f "$path" ] && { sha256sum || shasum -a 256; } <"$path")"; done`;

/** The SHA-256 of each file, in order, computed in the sandbox. It is empty for a file that could not be read. */
export async function fetchHashes(instance: Instance, paths: string[], limits: Limits): Promise<string[]> {
  if (paths.length === 0) return [];
  const output = await forEachPath(instance, `sh -c ${quote(HASH_EACH)} sh`, paths, limits);
  return output
    .toString()
    .split("\n")
    .map((line) => /^[0-9a-f]{64}/.exec(line)?.[0] ?? "");
}

async function forEachPath(instance: Instance, command: string, paths: string[], limits: Limits): Promise<Buffer> {
  const stdin = nameList(paths.map((path) => `./${path}`));
  const text = `cd "$1" && xargs -0 ${command}; [ $? -le 123 ]`;
  const outcome = await runScript(instance, { text, args: [instance.workdir], stdin, privileged: true, ...limits });
  return succeeded(outcome, "read the workspace");
}
