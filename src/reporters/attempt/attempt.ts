import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { UsageError } from "../../core/errors.ts";
import { lastReply } from "../../core/events.ts";
import { agentCostOf, blameOf, type EvalResult, type SourceText } from "../../core/result.ts";
import { plural } from "../../core/text.ts";
import { storedConversationOf, toConversation } from "../../results/conversation.ts";
import { shown } from "../../results/disk.ts";
import type { StoredAttempt } from "../../results/stored-attempt.ts";
import { withoutSelection } from "../../results/summary.ts";
import { asItRan } from "../../results/tally.ts";
import { assertionTitle, type Detail, explainAssertion, explainError, titleOf } from "../failure.ts";
import { block, dollars, duration, indent, line, listed, quantity } from "../format.ts";
import { type Style, table, VERDICTS } from "../style.ts";
import { diffLines, exclusionsText } from "./diff.ts";
import { refusedLines, serviceLogLines, testLines } from "./environment.ts";
import { executionLines } from "./execution.ts";
import { remedyFor } from "./remedy.ts";
import { sourceLines } from "./source.ts";
import { timingLines } from "./timing.ts";

export interface AttemptViews {
  eval?: boolean;
  execution?: boolean;
  /** Empty, `summary` or `full`. */
  timing?: string;
  /** A path, or empty for all. */
  diff?: string;
}

export async function attemptDocument(attempt: StoredAttempt): Promise<object> {
  return {
    ...withoutSelection(attempt.toEvalResult()),
    blame: blameOf(attempt.result),
    snapshot: shown(attempt.snapshot.dir),
    events: await attempt.events(),
    diff: await attempt.diff(),
    trace: await attempt.trace(),
    o11y: await attempt.o11y(),
    agentSetup: await attempt.agentSetup(),
    sources: await attempt.sources(),
  };
}

export async function attemptLines(attempt: StoredAttempt, views: AttemptViews, style: Style): Promise<string[]> {
  if (!["", "summary", "full"].includes(views.timing ?? "")) {
    throw new UsageError(`--timing=${views.timing} is not known`, "Use --timing, --timing=summary or --timing=full.");
  }
  const result = attempt.toEvalResult();
  const sections: string[][] = [];
  if (views.eval) sections.push(sourceLines(result, await attempt.sources(), await attempt.events(), style));
  if (views.execution) sections.push(executionLines(toConversation(await storedConversationOf(attempt)), style));
  if (views.timing !== undefined)
    sections.push(timingLines(result, await attempt.trace(), views.timing === "full", style));
  if (views.diff !== undefined)
    sections.push(diffLines(await attempt.diff(), views.diff, style), await exclusionLines(attempt, style));
  const body = sections.length > 0 ? sections : await summarySections(attempt, result, style);
  const verdict = style[VERDICTS[result.verdict].colour](result.verdict);
  const title = `${style.bold(titleOf(result, style))} ${verdict}  ${style.dim(line(attempt.locator))}`;
  return [title, ...body.filter((lines) => lines.length > 0).flatMap((lines) => ["", ...lines])];
}

async function exclusionLines(attempt: StoredAttempt, style: Style): Promise<string[]> {
  const text = exclusionsText(await attempt.storedTurns());
  return text ? [style.yellow(text)] : [];
}

async function summarySections(attempt: StoredAttempt, result: EvalResult, style: Style): Promise<string[][]> {
  const [sources = [], events = [], diff] = await Promise.all([attempt.sources(), attempt.events(), attempt.diff()]);
  const detail = { sourceLines: linesOf(sources), maxAssertions: Infinity, maxLines: 40 };
  const changed = Object.entries(diff?.files ?? {}).flatMap(([path, { net }]) => (net === "none" ? [] : [path]));
  const [reply, remedy] = [lastReply(events), remedyFor(result)];
  const next = [
    sources.length > 0 && "--eval",
    events.length > 0 && "--execution",
    result.phases && "--timing",
    changed.length > 0 && "--diff",
  ].filter(Boolean);
  const judged = result.assertions.findIndex(({ question }) => question);
  const commands = [
    ...(next.length > 0 ? [`niceeval show ${line(attempt.locator)} ${next.join(" ")}`] : []),
    ...(judged >= 0 ? [`niceeval label ${line(attempt.locator)} ${judged + 1} <pass or fail>`] : []),
  ];
  return [
    [...explainError(result, style, detail), ...indent(remedy ? [style.dim(remedy)] : [])],
    result.skipReason ? [`Skipped: ${line(result.skipReason, 1000)}`] : [],
    assertionLines(result, style, detail),
    testLines(result.tests ?? [], style),
    refusedLines(result.refusedRequests ?? [], style),
    serviceLogLines(result.serviceLogs ?? [], style),
    (result.diagnostics ?? []).flatMap(({ level, code, message, count = 1 }) => [
      `${style.yellow(`${line(level)}:`)} ${line(code)}${count > 1 ? ` (${count} times)` : ""}`,
      ...indent(block(message, 25)),
    ]),
    reply ? [style.dim("Last reply"), ...indent(block(reply, 8))] : [],
    table(
      factsOf(asItRan(result), changed, filesFolderOf(attempt)).map(([name, value]) => [
        style.dim(name),
        line(value, 400),
      ]),
    ),
    commands.map((command, at) => `${style.dim(at === 0 ? "Next" : "    ")}  ${style.cyan(command)}`),
  ];
}

/** Each with the number that `niceeval label` takes. */
function assertionLines({ assertions }: EvalResult, style: Style, detail: Detail): string[] {
  const width = String(assertions.length).length;
  return assertions.flatMap((assertion, at) => {
    const [title = "", ...body] =
      assertion.outcome === "passed" && !assertion.judge
        ? [assertionTitle(assertion, style)]
        : explainAssertion(assertion, style, detail);
    return [`${style.dim(String(at + 1).padStart(width))} ${title}`, ...indent(body, width + 1)];
  });
}

/** Where the files that its turns left are stored, such as a verifier's log. Undefined when there are none. */
export function filesFolderOf({ snapshot, result, path }: StoredAttempt): string | undefined {
  const folder = [path, result.artifactBase ?? path]
    .map((base) => resolve(snapshot.root, base, "files"))
    .find((dir) => existsSync(dir));
  return folder && shown(folder);
}

function factsOf(result: EvalResult, changed: string[], files: string | undefined): [string, string][] {
  const { usage, sandbox, judgeCostUSD, locator } = result;
  const cost = agentCostOf(result);
  const buckets = {
    in: usage?.inputTokens,
    "cache read": usage?.cacheReadTokens,
    "cache write": usage?.cacheWriteTokens,
    out: usage?.outputTokens,
  };
  const facts = {
    Eval: result.description,
    Agent: [result.agent, result.model].filter(Boolean).join(", "),
    Time: [duration(result.durationMs), result.startedAt].filter(Boolean).join(", from "),
    Tokens: Object.entries(buckets)
      .flatMap(([name, count]) => (count ? [`${quantity(count)} ${name}`] : []))
      .join(", "),
    Cost: cost === undefined ? undefined : `${dollars(cost)}${cost === usage?.costUSD ? "" : " (estimated)"}`,
    Judge: judgeCostUSD === undefined ? undefined : dollars(judgeCostUSD),
    Metrics: result.metrics?.map(({ name, value }) => `${name} ${value}`).join(", "),
    "Simulated user": result.userCostUSD === undefined ? undefined : dollars(result.userCostUSD),
    Restarts:
      result.restarts &&
      `${result.restarts}, after a rate limit${result.restartCostUSD ? `, for ${dollars(result.restartCostUSD)}` : ""}`,
    Changed: changed.length > 0 ? `${plural(changed.length, "file")}: ${listed(changed)}` : undefined,
    Sandbox: sandbox?.kept ? `${sandbox.provider}, kept: niceeval sandbox enter ${locator}` : sandbox?.provider,
    Files: files,
    "Replay of": result.replayOf,
  };
  return Object.entries(facts).flatMap(([name, value]) => (value ? [[name, value]] : []));
}

function linesOf(sources: SourceText[]): Record<string, string> {
  return Object.fromEntries(
    sources.flatMap(({ path, content }) => content.split("\n").map((text, at) => [`${path}:${at + 1}`, text])),
  );
}
