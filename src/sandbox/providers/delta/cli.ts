import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { codeOf, UsageError } from "../../../core/errors.ts";
import { isRecord } from "../../../core/json.ts";
import { clip } from "../../../core/text.ts";
import { parseJson } from "../../../core/wire.ts";
import { onAbort } from "../../abort.ts";
import { CappedOutput } from "../../output.ts";

type Data = Record<string, unknown>;

const PROGRAM = "delta-cli";
/** The first release whose failures all come in envelopes. */
const OLDEST = "1.0.87";
const CALL_LIMIT_MS = 120_000;
const INSTALL = "Run `npm install --global @delta-agentcloud/cli`.";

class DeltaError extends Error {
  /** The envelope's error type, such as `not_found`; `network` when there was no envelope. */
  readonly type: string;

  constructor(type: string, message: string) {
    super(message);
    this.type = type;
  }
}

export function typeOf(error: unknown): string | undefined {
  return error instanceof DeltaError ? error.type : undefined;
}

export function isTransient(error: unknown): boolean {
  return ["network", "api", "timeout", "unknown_execution_state"].includes(typeOf(error) ?? "");
}

interface CallOptions {
  /** Default: a time limit. */
  signal?: AbortSignal;
  onFrame?(frame: Data): void;
}

/** Resolves to the data of the envelope, or of the `complete` frame that takes its place. */
export async function call(args: string[], options: CallOptions = {}): Promise<Data> {
  let complete: Data | undefined;
  const { stdout, stderr } = await execute(args, options.signal, (frame) => {
    if (frame.type === "complete") complete = frame;
    options.onFrame?.(frame);
  });
  const envelope = envelopeIn(stdout) ?? envelopeIn(stderr);
  if (complete) return complete;
  if (envelope?.ok === true) return isRecord(envelope.data) ? envelope.data : {};
  const { type, message, hint } = isRecord(envelope?.error) ? envelope.error : {};
  const reason = [message, hint].filter((part) => typeof part === "string" && part).join(". ");
  throw new DeltaError(
    typeof type === "string" ? type : "network",
    `${PROGRAM} ${args.slice(0, 2).join(" ")}: ${clip(reason || stderr.trim() || "it ended with no answer", 500)}`,
  );
}

/** An envelope may span lines, and have notices around it. */
function envelopeIn(text: string): Data | undefined {
  const found = [text.slice(text.search(/^\{/m), text.lastIndexOf("}") + 1), ...text.split("\n")];
  return found.map(parseRecord).find((value) => typeof value?.ok === "boolean");
}

function parseRecord(text: string): Data | undefined {
  const value = parseJson(text);
  return isRecord(value) ? value : undefined;
}

/** The program on the PATH is a wrapper that passes no signal on, so it gets a process group of its own. */
async function execute(
  args: string[],
  signal = AbortSignal.timeout(CALL_LIMIT_MS),
  onFrame?: (frame: Data) => void,
): Promise<{ stdout: string; stderr: string }> {
  const child = spawn(PROGRAM, args, { detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const [lines, stderr] = [new Array<string>(), new CappedOutput(8192)];
  child.stderr.on("data", (chunk: Buffer) => stderr.add(chunk));
  createInterface({ input: child.stdout }).on("line", (line) => {
    const frame = line.startsWith("data:") ? parseRecord(line.slice("data:".length)) : undefined;
    if (frame) onFrame?.(frame);
    else lines.push(line);
  });
  const stopListening = onAbort(signal, () => {
    try {
      if (child.pid) process.kill(-child.pid, "SIGKILL");
    } catch {
      // It has just ended.
    }
  });
  await once(child, "close").finally(stopListening);
  return { stdout: lines.join("\n"), stderr: stderr.text() };
}

/** Refuses a program that is missing, too old or logged out. Resolves to the flags that its `create` takes. */
export async function checkProgram(): Promise<Set<string>> {
  const printed = async (args: string[]): Promise<string> => Object.values(await execute(args)).join("\n");
  const version = await printed(["--version"]).then(
    (text) => /\d+\.\d+\.\d+/.exec(text)?.[0] ?? "0",
    (error: unknown) => {
      throw codeOf(error) === "ENOENT" ? new UsageError(`${PROGRAM} is not on the PATH`, INSTALL) : error;
    },
  );
  if (version.localeCompare(OLDEST, "en", { numeric: true }) < 0) {
    const found = version === "0" ? "tells no version" : `is ${version}`;
    throw new UsageError(`${PROGRAM} ${found}, and the oldest supported is ${OLDEST}`, INSTALL);
  }
  const [help, auth] = await Promise.all([printed(["sandbox", "create", "--help"]), printed(["auth", "status"])]);
  if (/method"?:\s*"?none/.test(auth)) {
    throw new UsageError(`${PROGRAM} has no credentials`, "Log in with it, or set DELTA_INFRA_API_KEY.");
  }
  return new Set(help.match(/--[a-z-]+/g));
}
