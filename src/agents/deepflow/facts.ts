import { readFile } from "node:fs/promises";
import { UsageError } from "../../core/errors.ts";
import { sha256 } from "../../core/hash.ts";
import type { JsonValue } from "../../core/json.ts";
import { fieldsOf, numberOf, parseJson, stringOf } from "../../core/wire.ts";
import { flag } from "../coding/cli.ts";
import { outputTail } from "../workspace.ts";
import { runProgram, withFreshPath } from "./program.ts";

/** Each batch is up to 2,000 facts or 8 MiB. */
const MAX_BATCHES = 100;
const BATCH_TIMEOUT_MS = 300_000;

export interface DeepflowFactsOptions {
  task: string;
  /** Default: DF_TASK_BASE_URL. */
  baseUrl?: string;
  types?: string[];
  /** Read the facts after this `seq`. */
  after?: number;
  signal?: AbortSignal;
}

export interface DeepflowFacts {
  facts: { seq: number; type: string; [field: string]: JsonValue }[];
  /** Unless this is true, a fact's absence proves nothing. */
  complete: boolean;
  /** `empty_page` when complete. Otherwise `page_limit`, `byte_limit`, `request_error`, `invalid_page` or `unreadable`. */
  stopReason: string;
  /** Pass it as `after` to go on. */
  nextAfterSeq: number;
  error?: string;
}

/** Reads a DeepFlow task's facts through the user's `df-task`, to the end of their pages. */
export async function readDeepflowFacts(options: DeepflowFactsOptions): Promise<DeepflowFacts> {
  const baseUrl = options.baseUrl || process.env.DF_TASK_BASE_URL;
  if (!baseUrl) throw new UsageError("df-task has no address", "Set DF_TASK_BASE_URL, or pass baseUrl.");
  const facts: DeepflowFacts["facts"] = [];
  let after = options.after ?? 0;
  for (let batches = 1; ; batches++) {
    const batch = await withFreshPath((path) => readBatch({ ...options, baseUrl, after }, path));
    facts.push(...batch.facts);
    const canGoOn = batch.stopReason.endsWith("_limit") && batch.nextAfterSeq > after && batches < MAX_BATCHES;
    if (!canGoOn) return { ...batch, facts };
    after = batch.nextAfterSeq;
  }
}

async function readBatch(options: DeepflowFactsOptions & { after: number }, path: string): Promise<DeepflowFacts> {
  const { task, baseUrl, types, after, signal } = options;
  const filters = [
    ...flag("--base-url", baseUrl),
    ...flag("--types", types?.join(",") || undefined),
    ...flag("--after", after),
  ];
  const args = ["facts", task, ...filters, "--all", "--output-file", path, "--json"];
  const printed = await runProgram("df-task", args, { signal, timeoutMs: BATCH_TIMEOUT_MS });
  const text = await readFile(path, "utf8").catch(() => "");
  const { file_sha256: hash } = fieldsOf(parseJson(printed.stdout));
  const file = fieldsOf(parseJson(text));
  if (!Array.isArray(file.facts) || (hash && hash !== sha256(text))) {
    return { facts: [], complete: false, stopReason: "unreadable", nextAfterSeq: after, error: outputTail(printed) };
  }
  const complete = file.complete === true && file.stop_reason === "empty_page";
  return {
    facts: file.facts,
    complete,
    stopReason: stringOf(file.stop_reason) ?? "unreadable",
    nextAfterSeq: numberOf(file.next_after_seq) ?? after,
    ...(!complete && { error: outputTail(printed) }),
  };
}
