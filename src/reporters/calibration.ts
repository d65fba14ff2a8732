import { groupBy } from "../core/collections.ts";
import { plural } from "../core/text.ts";
import { LABELS_FILE } from "../project/labels/file.ts";
import { disagrees, outcomeOf, type Answered, type Calibration, type Share } from "../runner/calibration/calibrate.ts";
import type { Doubt } from "../runner/calibration/cases.ts";
import { block, dollars, indent, line, listed, percent } from "./format.ts";
import { table } from "./style.ts";

const MAX_LINES = 8;

const DOUBTS: Record<Doubt, string> = {
  "eval-changed":
    "the eval has changed, and no stored attempt shows what it asks now. To measure its new wording, first `niceeval replay` or `niceeval run` it",
  "needs-replay":
    "what the eval asks now depends on the attempt. To measure that, first `niceeval replay` these attempts",
  "assertion-gone":
    "the eval's newest attempts have no such assertion. Give it a name with `.named()`, and label it again",
  "eval-gone": `the project has no such eval, so the config's judge was asked. Correct its id in ${LABELS_FILE}, or delete its lines`,
};

export function calibrationDocument(calibration: Calibration, minAgreement: number | undefined): object {
  const cases = calibration.cases.map(({ label, question, threshold, rewordedBy, doubt, judge, unanswered }) => ({
    eval: label.eval,
    assertion: label.assertion.name,
    attempt: label.attempt,
    label: label.label,
    note: label.note,
    judge,
    unanswered,
    threshold,
    wording: { from: rewordedBy ?? "label", doubt },
    question,
  }));
  return { outcome: outcomeOf(calibration, minAgreement), minAgreement, ...calibration, cases };
}

export function calibrationLines(calibration: Calibration, minAgreement: number | undefined): string[] {
  const { cases, costUSD } = calibration;
  const models = [...new Set(cases.flatMap(({ judge }) => judge?.model ?? []))];
  const heading = [
    `${plural(cases.length, "case")} in ${LABELS_FILE}`,
    models.length > 0 && `judged by ${listed(models)}`,
    costUSD !== undefined && dollars(costUSD),
  ];
  const sections = [
    [heading.filter(Boolean).join(", ")],
    titled("Disagreements", cases.filter(disagrees).flatMap(disagreementLines)),
    titled("Unanswered", unansweredLines(cases)),
    titled("Wording", wordingLines(cases)),
    figureLines(calibration),
    conclusionLines(calibration, minAgreement),
  ];
  return sections.filter((lines) => lines.length > 0).flatMap((lines, at) => (at > 0 ? ["", ...lines] : lines));
}

const titled = (title: string, lines: string[]): string[] => (lines.length > 0 ? [title, ...indent(lines)] : []);

const nameOf = ({ label }: Answered): string => line(`${label.eval} › ${label.assertion.name} ${label.attempt}`);

const namesOf = (cases: Answered[]): string => listed(cases.map(nameOf), 3);

function disagreementLines(each: Answered): string[] {
  const { label, judge, question } = each;
  const fields = { graded: endOf(question.data.submission), judge: judge?.reasoning, note: label.note };
  return [
    `${judge?.verdict === "pass" ? "false pass" : "false failure"}: ${nameOf(each)}, score ${Number(judge?.score.toFixed(3))}`,
    ...indent(
      Object.entries(fields).flatMap(([name, text]) =>
        text ? block(text, MAX_LINES).map((part, at) => (at === 0 ? `${name}:` : "").padEnd(8) + part) : [],
      ),
    ),
  ];
}

/** A conversation ends with the reply. */
function endOf(text = ""): string {
  const lines = text.trimEnd().split("\n");
  return (lines.length > MAX_LINES ? ["…", ...lines.slice(1 - MAX_LINES)] : lines).join("\n");
}

function unansweredLines(cases: Answered[]): string[] {
  return [...groupBy(cases, ({ unanswered }) => unanswered)].flatMap(([reason, group]) =>
    reason === undefined ? [] : [`${plural(group.length, "case")}: ${line(reason, 600)}`, `  ${namesOf(group)}`],
  );
}

function wordingLines(cases: Answered[]): string[] {
  const asLabelled = cases.filter(({ rewordedBy, doubt }) => !rewordedBy && !doubt);
  const reworded = groupBy(
    cases.filter(({ rewordedBy }) => rewordedBy),
    ({ question }) => question.instructions,
  );
  return [
    ...(asLabelled.length > 0 ? [`${plural(asLabelled.length, "case")} as labelled.`] : []),
    ...[...reworded].flatMap(([instructions, group]) => [
      `${plural(group.length, "case")} as the eval now asks, in ${line(group[0]?.rewordedBy ?? "")}:`,
      ...indent(block(instructions.replace(/\n+/g, "\n"), 12)),
    ]),
    ...[...groupBy(cases, ({ doubt }) => doubt)].flatMap(([doubt, group]) =>
      doubt
        ? [`warning: ${plural(group.length, "case")} as labelled, but ${DOUBTS[doubt]}.`, `  ${namesOf(group)}`]
        : [],
    ),
  ];
}

function figureLines({ agreement, falsePasses, falseFailures, unanswered, cases }: Calibration): string[] {
  const row = (name: string, { count, of, rate, interval }: Share, whole: string): string[] => [
    name,
    `${count} of ${of} ${whole}`,
    rate === undefined || !interval ? "no rate" : `${percent(rate)} (${interval.map(percent).join(" to ")})`,
  ];
  const rows = [
    row("Agreement", agreement, "answered"),
    row("False passes", falsePasses, "labelled fail"),
    row("False failures", falseFailures, "labelled pass"),
    ...(unanswered > 0 ? [["Unanswered", `${unanswered} of ${cases.length}`, "left out of the rates"]] : []),
  ];
  return table(rows, ["", "Cases", "Rate (95% interval)"]);
}

function conclusionLines(calibration: Calibration, minAgreement: number | undefined): string[] {
  const outcome = outcomeOf(calibration, minAgreement);
  if (outcome === "noAnswer")
    return [`NO ANSWER: the judge left ${plural(calibration.unanswered, "case")} unanswered.`];
  if (minAgreement === undefined) return [];
  const least = percent(minAgreement);
  return [outcome === "holds" ? `PASSED: agreement is at least ${least}.` : `FAILED: agreement is below ${least}.`];
}
