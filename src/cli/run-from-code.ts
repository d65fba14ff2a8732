import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { ExitCode } from "../core/exit-codes.ts";
import type { JsonValue } from "../core/json.ts";
import type { JsonReport } from "../reporters/files.ts";
import { CALLER_VARIABLE } from "./protocol.ts";

/** The arguments and flags of `niceeval run`, in camel case. */
export interface RunOptions {
  /** Ids, folders or files. Default: all. */
  experiments?: string | readonly string[];
  evals?: string | readonly string[];
  /** Where the command would be typed. Default: this process's folder. */
  cwd?: string;
  /** Added to this process's variables. */
  env?: Record<string, string | undefined>;
  /** Stops the run as Ctrl+C does. The promise then resolves to what had finished. */
  signal?: AbortSignal;
  /** Prints progress and the summary. Default: nothing is printed. */
  output?: "auto" | "human" | "agent" | "ci";
  config?: string;
  runs?: number;
  budget?: number;
  maxConcurrency?: number;
  /** In milliseconds. */
  timeout?: number;
  strict?: boolean;
  earlyExit?: boolean;
  force?: boolean;
  shard?: string;
  keepSandbox?: boolean | "failed" | "all";
  tag?: string;
  tags?: string | readonly string[];
  grep?: string;
  failed?: boolean;
  sample?: number;
  seed?: string | number;
  limit?: number;
  model?: string;
  flag?: Record<string, JsonValue>;
  minPassRate?: number;
  minScore?: Record<string, number>;
  baseline?: string;
  metric?: string | readonly string[];
  margin?: number;
  require?: "no-worse";
  stopWhenSure?: boolean;
  json?: string;
  junit?: string;
  markdown?: string;
}

/** Runs evals in processes of their own, and resolves to what `--json` writes. It rejects if the run cannot start. */
export async function run({ cwd = process.cwd(), env, signal, ...options }: RunOptions = {}): Promise<JsonReport> {
  signal?.throwIfAborted();
  const folder = await mkdtemp(join(tmpdir(), "niceeval-"));
  const json = resolve(cwd, options.json ?? join(folder, "report.json"));
  const shown = options.output ? "inherit" : "ignore";
  const child = fork(new URL("./cli.js", import.meta.url), wordsFor({ ...options, json }), {
    cwd,
    env: { ...process.env, ...env, [CALLER_VARIABLE]: String(process.pid) },
    execArgv: [],
    stdio: ["ignore", shown, shown, "ipc"],
  });
  const interrupt = (): void => void child.kill("SIGINT");
  signal?.addEventListener("abort", interrupt);
  if (signal?.aborted) interrupt();
  try {
    const [code] = await once(child, "exit");
    const report: JsonReport | undefined = await readFile(json, "utf8").then(JSON.parse, () => undefined);
    if (report && report.exitCode !== ExitCode.cannotStart) return report;
    signal?.throwIfAborted();
    throw new Error(
      report?.reasons.join("\n").replace(/^error: /, "") ?? `niceeval exited with ${code}, and wrote no report`,
    );
  } finally {
    signal?.removeEventListener("abort", interrupt);
    await rm(folder, { recursive: true, force: true });
  }
}

/** Turns the options into a command line, so that a wrong option gets the same error as a wrong flag. */
function wordsFor({
  experiments = [],
  evals = [],
  flag = {},
  minScore = {},
  keepSandbox,
  ...rest
}: Omit<RunOptions, "env" | "signal">): string[] {
  const refused = ["watch", "dry", "help", "version"].find((name) => name in rest);
  if (refused) throw new TypeError(`run() has no option "${refused}"`);
  const flags = Object.entries({
    ...rest,
    keepSandbox: keepSandbox === true ? "failed" : keepSandbox || undefined,
  }).flatMap(([key, value]) => {
    const name = key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    if (value === undefined) return [];
    return typeof value === "boolean" ? `--${value ? "" : "no-"}${name}` : `--${name}=${String(value)}`;
  });
  const [names, ids] = [[experiments].flat().join(","), [evals].flat()];
  return [
    "run",
    ...(names ? [`--experiments=${names}`] : []),
    ...ids.map((id) => `--evals=${id}`),
    ...Object.entries(flag).map(([key, value]) => `--flag=${key}=${JSON.stringify(value)}`),
    ...Object.entries(minScore).map(([name, minimum]) => `--min-score=${name}=${minimum}`),
    ...flags,
  ];
}
