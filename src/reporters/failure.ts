import type { SourceLocation } from "../core/events.ts";
import { changedPieces, type Piece } from "../core/line-changes.ts";
import { type AssertionResult, blameOf, type Difference, type EvalResult, type StoredResult } from "../core/result.ts";
import { unavailability } from "../scoring/verdict.ts";
import { block, indent, line } from "./format.ts";
import { markOf, type Style } from "./style.ts";

export interface Detail {
  /** The text of source lines, keyed by `file:line`. */
  sourceLines?: Record<string, string>;
  maxAssertions: number;
  /** For each value. */
  maxLines: number;
}

export function isProblem({ verdict }: StoredResult): boolean {
  return verdict === "failed" || verdict === "errored";
}

/** The assertions behind a verdict, the deciding kind first. Soft ones count only where nothing else explains it. */
export function decidingAssertionsOf(result: StoredResult): AssertionResult[] {
  // An assertion that is unavailable only because the test ended early adds nothing to its error.
  const unavailable = result.assertions.filter(
    (each) => each.outcome === "unavailable" && !each.optional && each.code !== "test-unfinished",
  );
  const failed = result.assertions.filter(({ outcome }) => outcome === "failed");
  const gates = failed.filter(({ severity }) => severity === "gate");
  return result.verdict === "failed"
    ? [...(gates.length > 0 ? gates : failed), ...unavailable]
    : [...unavailable, ...gates];
}

/** The reason for a verdict, as raw text. */
export function reasonOf(result: StoredResult): string {
  if (result.verdict === "skipped") return result.skipReason ?? "";
  if (result.error) return `${result.error.code}: ${result.error.message}`;
  const [first] = decidingAssertionsOf(result);
  if (!first) return "";
  if (first.outcome === "unavailable") return unavailability(first);
  const [difference] = first.differences ?? [];
  if (difference) return `${shortNameOf(first)}: ${differenceText(difference)}`;
  // A command's first line sums up the output below it.
  const received = first.received?.replace(/^(exit \d+\b.* · .*)\n[^]*/, "$1");
  const values = [first.expected && `expected ${first.expected}`, received && `received ${received}`];
  const said = values.filter(Boolean).join(", ") || first.detail;
  return said ? `${first.name}: ${said}` : first.name;
}

/** The name of `equals` quotes the expected value, which would leave no room in a line for where it differs. */
export function shortNameOf({ name, named }: AssertionResult): string {
  return named ? name : name.replace(/\(.*/s, "(…)");
}

/** Stands for the side of a difference that has nothing in that place. */
export const NOTHING = "(nothing)";

function differenceText({ at, expected = NOTHING, received = NOTHING }: Difference): string {
  return `at ${at}, expected ${expected}, received ${received}`;
}

export function placeOf({ file, line: number }: SourceLocation): string {
  return `${file}:${number}`;
}

/** Such as `✗ qa/refund #2 [claude]`. */
export function titleOf(result: EvalResult, style: Style, shows = { attempt: true, experiment: true }): string {
  const number = shows.attempt ? ` #${result.attempt + 1}` : "";
  const experiment = shows.experiment && result.experimentId ? ` [${line(result.experimentId)}]` : "";
  return `${markOf(result.verdict, style)} ${line(result.id)}${style.dim(number + experiment)}`;
}

/** Why an attempt failed or errored: its error and its assertions, each with the source line. */
export function explain(result: StoredResult, style: Style, detail: Detail): string[] {
  const deciding = decidingAssertionsOf(result);
  const shown = deciding.slice(0, detail.maxAssertions);
  return [
    ...explainError(result, style, detail),
    ...shown.flatMap((assertion) => explainAssertion(assertion, style, detail)),
    ...(deciding.length > shown.length ? [style.dim(`… and ${deciding.length - shown.length} more`)] : []),
  ];
}

export function explainError(result: StoredResult, style: Style, detail: Detail): string[] {
  const error = result.error ?? result.laterError;
  if (!error) return [];
  const standing = result.error ? `blame: ${blameOf(result) ?? error.blame}` : "after a gate had failed";
  const heading = `${style.yellow(line(error.code))} ${style.dim(`in ${line(error.phase)}, ${standing}`)}`;
  // The assertion is shown below it, and says the same.
  const isOfAssertion = result.assertions.some(
    (assertion) => assertion.outcome === "unavailable" && error.message === unavailability(assertion),
  );
  if (isOfAssertion) return [heading];
  const cause = error.cause && !error.message.includes(error.cause.message) ? error.cause.message : undefined;
  return [
    heading,
    ...indent([
      ...block(error.message, detail.maxLines),
      ...field("cause", cause, detail),
      ...sourceOf(error.loc, style, detail),
    ]),
  ];
}

export function explainAssertion(assertion: AssertionResult, style: Style, detail: Detail): string[] {
  const body =
    assertion.outcome === "unavailable"
      ? field("reason", assertion.reason, detail)
      : [
          ...field("expected", assertion.expected, detail).map(style.green),
          ...field("received", assertion.received, detail).map(style.red),
          ...differenceLines(assertion.differences ?? [], style, detail),
        ];
  return [
    assertionTitle(assertion, style),
    ...indent([
      ...body,
      ...field("detail", assertion.detail === assertion.judge?.reasoning ? undefined : assertion.detail, detail),
      ...field("judge", assertion.judge?.reasoning, detail),
      ...sourceOf(assertion.loc, style, detail),
    ]),
  ];
}

function differenceLines(differences: Difference[], style: Style, { maxLines }: Detail): string[] {
  const shown = differences.slice(0, Math.ceil(maxLines / 3));
  const lines = shown.flatMap(({ at, expected = NOTHING, received = NOTHING }) => {
    const [wanted, got] = changedPieces(line(expected, 400), line(received, 400));
    return [
      `${"differs:".padEnd(10)}at ${line(at)}`,
      ...indent(
        [style.green(`expected ${emphasized(wanted, style)}`), style.red(`received ${emphasized(got, style)}`)],
        10,
      ),
    ];
  });
  return differences.length > shown.length ? [...lines, ...indent([style.dim("… and in more places")], 10)] : lines;
}

/** The pieces must be printable already. */
export function emphasized(pieces: Piece[], style: Style): string {
  return pieces.map(({ text, kind }) => (kind === "changed" ? style.bold(text) : text)).join("");
}

/** What an assertion's mark does not say. A score is left out where it only repeats the outcome. */
export function qualifiersOf(assertion: AssertionResult): string[] {
  const notes = assertion.severity === "soft" ? ["soft"] : [];
  if (assertion.outcome === "unavailable") return [...notes, "unavailable"];
  const { score, threshold, outcome } = assertion;
  if (score === (outcome === "passed" ? 1 : 0) && (threshold ?? 1) === 1) return notes;
  return [...notes, `score ${Number(score.toFixed(3))}${threshold === undefined ? "" : `, needs ${threshold}`}`];
}

export function assertionTitle(assertion: AssertionResult, style: Style): string {
  const notes = qualifiersOf(assertion);
  const mark = markOf(assertion.outcome === "unavailable" ? "errored" : assertion.outcome, style);
  const name = line([...(assertion.groupPath ?? []), assertion.name].join(" › "));
  return `${mark} ${name}${style.dim(notes.length > 0 ? ` (${notes.join(", ")})` : "")}`;
}

function field(label: string, text: string | undefined, { maxLines }: Detail): string[] {
  if (text === undefined) return [];
  return block(text, maxLines).map((each, index) => ((index === 0 ? `${label}:` : "").padEnd(10) + each).trimEnd());
}

function sourceOf(loc: SourceLocation | undefined, style: Style, { sourceLines }: Detail): string[] {
  if (!loc) return [];
  return [loc, ...(loc.callers ?? [])].map((each) => {
    const text = sourceLines?.[placeOf(each)];
    const place = style.cyan(`${each === loc ? "at" : "called from"} ${line(placeOf(each))}`);
    return place + (text ? `  ${style.dim(line(text.trim(), 160))}` : "");
  });
}
