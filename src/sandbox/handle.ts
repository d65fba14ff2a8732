import { posix, resolve } from "node:path";
import { codeOf, Fault } from "../core/errors.ts";
import { redact } from "../core/redact.ts";
import { clip, isCut } from "../core/text.ts";
import { orAbort } from "./abort.ts";
import { type CommandScope, runCommand } from "./command.ts";
import { unsupported } from "./faults.ts";
import { warnOfLaterCommits } from "./git.ts";
import { walkHost } from "./host-files.ts";
import type { FileEntry, Instance } from "./provider.ts";
import type { CommandOptions, CommandResult, Sandbox, SandboxFile } from "./sandbox.ts";
import { MIB } from "./script.ts";
import { commandLine } from "./shell.ts";
import { readSourceFiles } from "./source-files.ts";

export interface SandboxViewOptions extends CommandScope {
  /** What a relative `localDir` is relative to. */
  localRoot: string;
  /** Wraps each step that reads a `localDir`. */
  asUpload?<Value>(read: () => Value): Value;
  /** Called as a command starts. The function that it returns is called as it ends, with no code if it was killed. */
  onCommand?(display: string): (exitCode: number | undefined) => void;
  /** Called as a `stdout` or `stderr` whose middle was cut is read. */
  onCutOutputRead?(): void;
}

const BEST_SHELL = `command -v bash >/dev/null && exec bash -c "$1"; exec sh -c "$1"`;
const MAX_DISPLAY = 160;
const UPLOAD_BATCH_BYTES = 64 * MIB;

const origins = new WeakMap<Sandbox, { instance: Instance; view: SandboxViewOptions }>();

/** Where a view's warnings go. */
export const feedbackOf = (sandbox: Sandbox): SandboxViewOptions["feedback"] => origins.get(sandbox)?.view.feedback;

/** The same kind of view, of one of the sandbox's side services. */
export function serviceOf(sandbox: Sandbox, name: string): Sandbox {
  const origin = origins.get(sandbox);
  const service = origin?.instance.services?.get(name);
  if (origin && service) return createSandbox(service, origin.view);
  const names = [...(origin?.instance.services?.keys() ?? [])];
  const known =
    names.length > 0 ? `It has ${names.join(", ")}.` : "They come from a Compose file, under dockerSandbox().";
  throw unsupported(`the sandbox has no side service "${name}". ${known}`);
}

/** The authors' view of a sandbox. Views are cheap; aborting one's signal kills the commands running through it. */
export function createSandbox(instance: Instance, view: SandboxViewOptions): Sandbox {
  const inside = (...paths: string[]): string => posix.resolve(instance.workdir, ...paths);
  const whileOpen = async <T>(work: () => Promise<T>): Promise<T> => {
    view.signal?.throwIfAborted();
    return orAbort(work(), view.signal);
  };
  const run = async (argv: string[], command: string, options: CommandOptions = {}): Promise<CommandResult> => {
    const ended = view.onCommand?.(displayOf(command, options.env));
    let result: CommandResult | undefined;
    try {
      result = await runCommand(instance, argv, options, view);
      return watchingCutText({ ...result, command }, view);
    } finally {
      ended?.(result?.exitCode);
    }
  };
  const downloadFile = async (path: string): Promise<Buffer> => {
    const bytes = await whileOpen(() => instance.read(inside(path)));
    if (!bytes) throw fileMissing(`there is no file ${inside(path)} in the sandbox`);
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  };
  const uploadFiles = async (files: SandboxFile[], targetDir = "."): Promise<void> => {
    const entries = files.map(({ path, content }): FileEntry => {
      return { path: inside(targetDir, path), kind: "file", mode: 0o644, bytes: Buffer.from(content) };
    });
    await whileOpen(() => instance.write(entries));
  };
  const sandbox: Sandbox = {
    workdir: instance.workdir,
    sandboxId: instance.id,
    otlpHost: instance.otlpHost,
    runCommand: (command, args = [], options) => run([command, ...args], commandLine([command, ...args]), options),
    runShell: (script, options) => run(["/bin/sh", "-c", BEST_SHELL, "sh", script], script, options),
    readFile: async (path) => (await downloadFile(path).catch(markAsText)).toString(),
    async fileExists(path) {
      const argv = ["/bin/sh", "-c", `[ -f "$1" ]`, "sh", inside(path)];
      return (await instance.exec({ argv, cwd: "/", signal: view.signal })) === 0;
    },
    readSourceFiles: (options) =>
      whileOpen(() => {
        const listing = readSourceFiles(instance, options);
        return instance.guardListing?.(listing) ?? listing;
      }),
    writeFiles: (files, targetDir) =>
      uploadFiles(
        Object.entries(files).map(([path, content]) => ({ path, content })),
        targetDir,
      ),
    uploadFiles,
    async uploadDirectory(localDir, targetDir = ".", { ignore = [] } = {}) {
      const [source, target] = [resolve(view.localRoot, localDir), inside(targetDir)];
      const batches = batchesOf(source, target, new Set(ignore));
      for (;;) {
        const next = view.asUpload?.(() => batches.next()) ?? batches.next();
        if (next.done) return;
        await whileOpen(() => instance.write(next.value));
        await warnOfLaterCommits(next.value, { source, target }, view.feedback);
      }
    },
    uploadFile: (path, content) => uploadFiles([{ path, content }]),
    downloadFile,
    stop: () => instance.destroy(),
  };
  origins.set(sandbox, { instance, view });
  return sandbox;
}

/** Reports when the caller reads output whose middle was cut. A caller that reads only the exit code gets no warning. */
function watchingCutText(result: CommandResult, view: SandboxViewOptions): CommandResult {
  for (const stream of ["stdout", "stderr"] as const) {
    let text = result[stream];
    if (!isCut(text)) continue;
    Object.defineProperty(result, stream, {
      get() {
        view.onCutOutputRead?.();
        return text;
      },
      set(value: string) {
        text = value;
      },
    });
  }
  return result;
}

function* batchesOf(source: string, target: string, ignored: Set<string>): Generator<FileEntry[]> {
  let batch: FileEntry[] = [];
  let size = 0;
  try {
    for (const entry of walkHost(source, (path) => (ignored.has(posix.basename(path)) ? "skip" : "take"))) {
      batch.push({ ...entry, path: posix.join(target, entry.path) });
      size += entry.bytes.length;
      if (size < UPLOAD_BATCH_BYTES) continue;
      yield batch;
      [batch, size] = [[], 0];
    }
  } catch (error) {
    if (codeOf(error) !== "ENOENT" && codeOf(error) !== "ENOTDIR") throw error;
    throw fileMissing(`uploadDirectory: there is no folder ${source}`);
  }
  yield batch;
}

/**
 * Marks a file that is too large to read as text, so that the agent is blamed. Otherwise it could turn a failure into
 * an error that does not count.
 */
function markAsText(error: unknown): never {
  const isFlood = error instanceof Fault && error.code === "file-too-large";
  throw isFlood ? new Fault(error.message, { code: error.code, kind: "as-text" }) : error;
}

function fileMissing(message: string): Fault {
  return new Fault(message, { code: "file-missing" });
}

/** Where a command repeats the value of one of its variables, the name is shown. Short values would match by chance. */
function displayOf(command: string, env: Record<string, string | undefined> = {}): string {
  let text = redact(command);
  for (const [name, value] of Object.entries(env)) {
    if (value && value.length >= 8) text = text.replaceAll(value, () => `$${name}`);
  }
  return clip(text.replace(/\s+/g, " ").trim(), MAX_DISPLAY);
}

const refuse = (): Promise<never> =>
  Promise.reject(
    new Fault("this agent runs without a sandbox. To use one, define the agent with defineSandboxAgent.", {
      code: "no-sandbox",
    }),
  );

/** What a direct agent and its evals get in place of a sandbox. */
export const noSandbox: Sandbox = {
  workdir: "",
  sandboxId: "remote",
  otlpHost: "127.0.0.1",
  runCommand: refuse,
  runShell: refuse,
  readFile: refuse,
  fileExists: refuse,
  readSourceFiles: refuse,
  writeFiles: refuse,
  uploadFiles: refuse,
  uploadDirectory: refuse,
  uploadFile: refuse,
  downloadFile: refuse,
  stop: () => Promise.resolve(),
};
