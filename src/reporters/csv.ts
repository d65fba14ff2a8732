import Papa from "papaparse";
import { AGENT_METRICS } from "../core/metric-names.ts";
import { agentCostOf, blameOf, type EvalResult } from "../core/result.ts";
import { printable } from "../core/text.ts";
import { byName } from "../results/metrics.ts";
import { readingsOf } from "../results/readings.ts";
import { asItRan } from "../results/tally.ts";
import { reasonOf } from "./failure.ts";
import { line } from "./format.ts";

/** A spreadsheet reads a cell that starts like this as a formula, even after spaces or in full-width forms. */
const FORMULA_START = /^\s*[=+\-@＝＋－＠]/;

type Cell = string | number | undefined;

const COLUMNS: Record<string, (result: EvalResult) => Cell> = {
  experiment: (result) => result.experimentId,
  eval: (result) => result.id,
  attempt: (result) => result.attempt + 1,
  verdict: (result) => result.verdict,
  blame: blameOf,
  error_code: (result) => result.error?.code,
  reason: (result) => (result.verdict === "passed" ? undefined : line(reasonOf(result), 1000)),
  locator: (result) => result.locator,
  agent: (result) => result.agent,
  model: (result) => result.model,
  started_at: (result) => result.startedAt,
  duration_ms: (result) => result.durationMs,
  input_tokens: (result) => result.usage?.inputTokens,
  cache_read_tokens: (result) => result.usage?.cacheReadTokens,
  cache_write_tokens: (result) => result.usage?.cacheWriteTokens,
  output_tokens: (result) => result.usage?.outputTokens,
  cost_usd: agentCostOf,
  judge_cost_usd: (result) => result.judgeCostUSD,
  description: (result) => result.description,
  tags: (result) => result.tags?.join(" "),
};

/** One row for each attempt, with a column for each metric. What is not known is an empty cell. */
export function toCsv(results: readonly EvalResult[]): string {
  const readings = results.map(readingsOf);
  const metrics = [...new Set([...AGENT_METRICS, ...readings.flatMap((each) => [...each.keys()])])].sort(byName);
  const heading = [...Object.keys(COLUMNS), ...metrics.map((name) => inert(`metric:${name}`))];
  const rows = results
    .map(asItRan)
    .map((result, at) => [
      ...Object.values(COLUMNS).map((cell) => inert(cell(result))),
      ...metrics.map((name) => readings[at]?.get(name)?.value),
    ]);
  // Quoted, since a spreadsheet may also split cells at a semicolon or a tab.
  const quotes = (cell: unknown): boolean => typeof cell === "string" && /[;\t]/.test(cell);
  return `${Papa.unparse([heading, ...rows], { quotes, newline: "\n" })}\n`;
}

function inert(cell: Cell): Cell {
  if (typeof cell !== "string") return cell;
  return FORMULA_START.test(cell) ? `'${printable(cell)}` : printable(cell);
}
