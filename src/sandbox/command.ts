import { posix } from "node:path";
import { StringDecoder } from "node:string_decoder";
import * as Effect from "effect/Effect";
import { definedValues } from "../core/collections.ts";
import { elapsed } from "../core/deadline.ts";
import type { Feedback } from "../core/feedback.ts";
import { registerSecretsIn } from "../core/redact.ts";
import { clip } from "../core/text.ts";
import { onAbort, orAbort } from "./abort.ts";
import { unsupported } from "./faults.ts";
import { CappedOutput } from "./output.ts";
import type { Instance } from "./provider.ts";
import type { CommandOptions, CommandResult } from "./sandbox.ts";
import { MIB } from "./script.ts";
import { SummaryFinder } from "./summary.ts";

/** What a result holds of each stream. */
const MAX_OUTPUT_BYTES = 16 * MIB;
const TIMED_OUT = 124;
const MAX_PROGRESS_LINE = 16_384;

export interface CommandScope {
  signal?: AbortSignal;
  feedback?: Feedback;
}

type TextListener = (text: string) => void | Promise<void>;

/** Runs an author's command: decodes and caps its output, and ends it at its timeout or with either signal. */
export async function runCommand(
  instance: Instance,
  argv: readonly string[],
  options: CommandOptions,
  scope: CommandScope,
): Promise<CommandResult> {
  const env = definedValues(options.env);
  registerSecretsIn(env);
  const stop = new AbortController();
  const timeout = new Error("the command timed out");
  const disarm =
    options.timeoutMs === undefined
      ? undefined
      : Effect.runCallback(Effect.map(elapsed(options.timeoutMs), () => stop.abort(timeout)));
  const links = [scope.signal, options.signal].map((signal) => onAbort(signal, () => stop.abort(signal?.reason)));
  const progress = options.stream && scope.feedback ? progressLines(scope.feedback) : undefined;
  const stdout = collect([options.onStdout?.bind(options), progress], stop);
  const stderr = collect([options.onStderr?.bind(options)], stop);
  const finder = new SummaryFinder(MAX_OUTPUT_BYTES);
  try {
    const exitCode = await instance
      .exec({
        argv,
        cwd: posix.resolve(instance.workdir, options.cwd ?? "."),
        env,
        stdin: typeof options.stdin === "string" ? Buffer.from(options.stdin) : options.stdin,
        user: options.root ? "root" : undefined,
        signal: stop.signal,
        onStdout(chunk) {
          stdout.add(chunk);
          finder.add(chunk);
        },
        onStderr: stderr.add,
      })
      .catch((error: unknown) => (error === timeout ? undefined : Promise.reject(error)));
    disarm?.();
    await orAbort(Promise.all([stdout.end(), stderr.end()]), scope.signal);
    const result: CommandResult = {
      stdout: stdout.held.text(),
      stderr: stderr.held.text(),
      exitCode: exitCode ?? TIMED_OUT,
    };
    if (exitCode === undefined) result.timedOut = true;
    if (stdout.held.truncated || stderr.held.truncated) result.truncated = true;
    const summary = finder.end();
    if (summary) result.summary = summary;
    return result;
  } finally {
    disarm?.();
    for (const unlink of links) unlink();
  }
}

/** `exec` for a sandbox with one user, who may or may not be root. */
export function asOnlyUser(exec: Instance["exec"], isRoot: boolean): Instance["exec"] {
  return async ({ user, ...request }) => {
    if (user === undefined || (user === "root" && isRoot)) return exec(request);
    throw unsupported(`this sandbox has one user, and cannot run a command as ${user}`);
  };
}

interface Collector {
  held: CappedOutput;
  add: (chunk: Uint8Array) => void;
  /** Resolves when the listeners have had everything. */
  end(): Promise<void>;
}

/** Listeners get whole characters, one call after another. One that throws ends the command. */
function collect(optionalListeners: (TextListener | undefined)[], stop: AbortController): Collector {
  const listeners = optionalListeners.filter((listener) => listener !== undefined);
  const held = new CappedOutput(MAX_OUTPUT_BYTES);
  const decoder = new StringDecoder();
  let delivered = Promise.resolve();
  const deliver = (text: string): void => {
    if (!text) return;
    for (const listener of listeners) delivered = delivered.then(() => listener(text));
    delivered.catch((error: unknown) => stop.abort(error));
  };
  return {
    held,
    add(chunk) {
      held.add(chunk);
      if (listeners.length > 0) deliver(decoder.write(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length)));
    },
    end() {
      deliver(decoder.end());
      return delivered;
    },
  };
}

/** Whole lines only, so that a secret which is split between chunks is still redacted. */
function progressLines(feedback: Feedback): TextListener {
  let partial = "";
  return (text) => {
    const lines = (partial + text).split("\n");
    partial = (lines.pop() ?? "").slice(0, MAX_PROGRESS_LINE);
    for (const line of lines.slice(-20)) {
      if (line.trim()) feedback.progress({ message: clip(line.trim(), 200) });
    }
  };
}
