import { Fault } from "../core/errors.ts";
import type { Instance } from "./provider.ts";
import { type Executor, MIB, runScript, succeeded } from "./script.ts";
import { packTar, type TarEntry } from "./tar.ts";

const MAX_READ_MIB = 256;
const NO_FILE = 44;
const TOO_LARGE = 45;

const READ = `
[ -f "$1" ] || exit ${NO_FILE}
[ -z "$(find -H "$1" -size +${MAX_READ_MIB * MIB}c)" ] || exit ${TOO_LARGE}
exec cat "$1"`;

/** `read` and `write` for a provider whose `exec` takes stdin. Each is one call. */
export function filesThrough(sandbox: Executor): Pick<Instance, "read" | "write"> {
  return { read: (path) => readFile(sandbox, path), write: (entries) => writeEntries(sandbox, entries) };
}

async function readFile(sandbox: Executor, path: string): Promise<Uint8Array | undefined> {
  const error = (): Fault =>
    new Fault(`${path} is larger than ${MAX_READ_MIB} MiB. Examine it with a command in the sandbox instead.`, {
      code: "file-too-large",
    });
  const limit = { bytes: MAX_READ_MIB * MIB, error };
  const outcome = await runScript(sandbox, { text: READ, args: [path], privileged: true, limit });
  if (outcome.exitCode === TOO_LARGE) throw error();
  return outcome.exitCode === NO_FILE ? undefined : succeeded(outcome, `read ${path}`);
}

/** Writes as the sandbox's user. Where that user may not, root writes the files and hands them over. */
export async function writeEntries(sandbox: Executor, entries: readonly TarEntry[], folder = "/"): Promise<void> {
  if (entries.length === 0) return;
  const text = `tar -xpof - -C "$1" || { id -u; id -g; exit 1; }`;
  let outcome = await runScript(sandbox, { text, args: [folder], stdin: packTar(entries) });
  const [, uid, gid] = /^(\d+)\n(\d+)\n$/.exec(outcome.stdout.toString()) ?? [];
  if (uid && gid && !sandbox.singleUser) {
    const stdin = packTar(entries, { uid: Number(uid), gid: Number(gid) });
    outcome = await runScript(sandbox, { text: `tar -xpf - -C "$1"`, args: [folder], stdin, privileged: true });
  }
  succeeded(outcome, "write files in the sandbox");
}
