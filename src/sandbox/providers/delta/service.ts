import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, posix } from "node:path";
import * as Schema from "effect/Schema";
import { fieldsOf, parseJson, stringOf } from "../../../core/wire.ts";
import { withRetries } from "../../../core/retry.ts";
import { sandboxLost } from "../../faults.ts";
import type { Access, KeptState } from "../../provider.ts";
import { OWN_NPM_PREFIX } from "../../remote/instance.ts";
import type { Call, Remote } from "../../remote/shell.ts";
import { visit } from "../../remote/visit.ts";
import { notesOf } from "../notes.ts";
import { call, checkProgram, isTransient, typeOf } from "./cli.ts";

const Note = Schema.Struct({
  id: Schema.String,
  owner: Schema.String,
  workdir: Schema.String,
  expiresAt: Schema.String,
  kept: Schema.Boolean,
});

export type Note = typeof Note.Type;

const SCRATCH = "/tmp/.niceeval";
const UPLOAD_LIMIT_MS = 10 * 60_000;
/** A call that is still open after this is ended, and the next one follows the same command. */
const CALL_SECONDS = 24 * 60 * 60;

/** Delta has no labels, so this machine notes which sandboxes are ours. */
export const notes = (): ReturnType<typeof notesOf<Note>> => notesOf("delta", Note);

/** Calls `delta-cli sandbox`, and retries after a transient error. Only for calls that are safe to repeat. */
export function retried(args: string[]): ReturnType<typeof call> {
  return withRetries(() => call(["sandbox", ...args]), { isTransient });
}

/** What the last answer showed of the server. */
interface Server {
  streams: boolean;
}

export function remoteOf({ id, workdir }: Note): Remote {
  const server = { streams: true };
  return {
    workdir,
    scratch: SCRATCH,
    prelude: OWN_NPM_PREFIX,
    logsScripts: true,
    run: (script, options) => run(id, script, server, options),
    upload: (path, bytes) => upload(id, path, bytes),
    isFinal: (error) => !isTransient(error) && typeOf(error) !== "command_failed",
  };
}

/** `run` is meant for a minute at most, so every script goes through `run-bg`. */
async function run(id: string, script: string, server: Server, { signal, onStdout, isComplete }: Call): Promise<void> {
  const shell = `/bin/sh -c "$(echo ${Buffer.from(script).toString("base64")} | base64 -d)"`;
  // A server without a stream tells of stdout only the JSON object that ends it. Our records need no escaping.
  const flags = server.streams
    ? ["--command", `mkdir -p ${SCRATCH}; ${shell}`, "--no-summary"]
    : ["--command", `mkdir -p ${SCRATCH}; printf '\\n{"output":"'; ${shell} | tr -d '\\n'; echo '"}'`];
  let execution: unknown;
  const onFrame = (frame: Record<string, unknown>): void => {
    if (frame.type === "init") execution = frame.execution_id;
    else if (frame.type === "stdout" && typeof frame.data === "string") onStdout(frame.data);
  };
  try {
    const args = ["sandbox", "run-bg", id, ...flags, "--wait", "--timeout", `${CALL_SECONDS}`];
    const { type, log_file: log, result_summary: summary } = await call(args, { signal, onFrame });
    server.streams = type === "complete";
    onStdout(stringOf(fieldsOf(summary).output) ?? "");
    if (isComplete() || typeof log !== "string") return;
    // Only this file is sure to hold all of the output.
    const { content } = await retried(["read", id, "--path", log]);
    onStdout(stringOf(fieldsOf(parseJson(String(content))).stdout) ?? "");
  } finally {
    // This ends Delta's own record of the call. What the command started is killed by a script.
    if (signal.aborted && typeof execution === "string")
      await call(["sandbox", "cancel", id, "--execution-id", execution]).catch(() => {});
  }
}

/** Uses `upload`, which keeps bytes exact in delta-cli 1.0 and 1.1. In 1.0, `write` does not promise that. */
async function upload(id: string, path: string, bytes: Buffer): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), "niceeval-upload-"));
  try {
    await writeFile(join(folder, posix.basename(path)), bytes);
    const args = ["sandbox", "upload", id, "--source", folder, "--target", posix.dirname(path)];
    await withRetries(() => call(args, { signal: AbortSignal.timeout(UPLOAD_LIMIT_MS) }), { isTransient });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function isRunning(id: string): Promise<boolean> {
  try {
    const { state, status = state } = await retried(["status", id]);
    if (typeof status !== "string") throw new Error(`delta-cli told no state for ${id}`);
    return status === "running";
  } catch (error) {
    if (typeOf(error) === "not_found") return false;
    throw error;
  }
}

export async function kill(id: string): Promise<void> {
  await retried(["kill", id]).catch(async (error: unknown) => {
    if (typeOf(error) !== "not_found" && (await isRunning(id))) throw error;
  });
  notes().remove(id);
}

export const listNoted: Access["list"] = async () =>
  notes()
    .all()
    .map(({ id, owner, kept }) => ({ id, owner, kept, state: "alive" }));

/** Delta cannot suspend, so there is nothing to wake. */
export async function deltaAccess(): Promise<Access> {
  await checkProgram();
  const noteOf = (id: string): Note | undefined =>
    notes()
      .all()
      .find((note) => note.id === id);
  return {
    list: listNoted,
    state: async (id) => ((await isRunning(id)) ? "alive" : "expired"),
    wake: () => Promise.resolve(),
    async attach(id, argv, options) {
      const note = noteOf(id);
      if (!note) throw sandboxLost(`this machine has no note of ${id}`);
      return visit(remoteOf(note), argv, options);
    },
    suspend: async (id): Promise<KeptState> => ({ state: "alive", expiresAt: noteOf(id)?.expiresAt }),
    async destroy(id) {
      // An id may come from a record on disk, so only a sandbox that this machine made is killed.
      if (noteOf(id)) await kill(id);
      else if (await isRunning(id)) throw new Error(`it was not made here. Run \`delta-cli sandbox kill ${id}\``);
    },
  };
}
