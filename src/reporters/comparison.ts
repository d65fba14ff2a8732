import { PASS } from "../core/metric-names.ts";
import { plural } from "../core/text.ts";
import { answersOf, type Comparison, type MovedEval } from "../results/comparison.ts";
import type { Both } from "../results/side.ts";
import { dollars, duration, indent, line, listed, points, signedPoints } from "./format.ts";
import { code, inline, markdownTable, paragraphs } from "./markdown-text.ts";
import { changeText, metricsToShow, metricDifferenceText, metricFindings, valueText } from "./metrics.ts";
import { basisText, errorsText, rateText } from "./numbers.ts";
import { type Colour, type Style, table } from "./style.ts";

const MAX_MOVED = 20;
export const COLOURS: Record<Comparison["outcome"], Colour> = {
  worse: "red",
  better: "green",
  "no-worse": "green",
  inconclusive: "yellow",
};
const MEASURE_HEADINGS = ["", "Baseline", "Candidate", "Change (95% interval)"];
const METRIC_TITLES = new Map([
  ["cost", "Agent's cost per attempt"],
  ["duration", "Agent's time per attempt"],
  ["tokens", "Tokens per attempt"],
]);
const MOVED_HEADINGS = ["Eval", "Baseline", "Candidate", "Note"];

/** The outcome and the difference, in one sentence of raw text. */
export function comparisonHeadline(comparison: Comparison): string {
  const { candidate, baseline } = comparison;
  const differences = explanationsOf(comparison)
    .map(([difference]) => difference)
    .join(" ");
  return `${candidate.label} against ${baseline.label}: ${outcomeOf(comparison)}. ${differences} It rests on ${basisText(candidate)}`;
}

function outcomeOf(comparison: Comparison): string {
  return answersOf(comparison).every(({ unchanged }) => unchanged) ? "unchanged" : comparison.outcome;
}

/** For each thing that the outcome is about: its difference, and then its findings. */
function explanationsOf(comparison: Comparison): string[][] {
  const { outcomes = { [PASS]: comparison.outcome }, metrics, margin } = comparison;
  const named = Object.entries(outcomes);
  return named.map(([name, outcome]) => {
    const metric = name === PASS ? undefined : metrics[name];
    const difference = metric ? metricDifferenceText(name, metric) : differenceOf(comparison);
    const findings = metric ? metricFindings(metric, margin) : findingsOf({ ...comparison, outcome });
    const isOneOfSeveral = named.length > 1 && !(metric ?? comparison).unchanged;
    return [isOneOfSeveral ? `${difference.slice(0, -1)}: ${outcome}.` : difference, ...findings];
  });
}

export function comparisonLines(comparison: Comparison, style: Style): string[] {
  const { outcome, baseline, candidate } = comparison;
  const measures = table(
    measuresOf(comparison).map((row) => row.map((cell) => line(cell, 60))),
    MEASURE_HEADINGS,
  );
  const moved = movedGroups(comparison).map(({ title, evals, more }) => [
    style.bold(title),
    ...indent(table(evals.map((each) => movedCells(each, line, style.cyan)))),
    ...indent(more),
  ]);
  const sections = [
    [
      `${style.bold(style[COLOURS[outcome]](outcomeOf(comparison).toUpperCase()))}  ${line(candidate.label)} ${style.dim("against")} ${line(baseline.label)}`,
      ...indent(explanationsOf(comparison).flat()),
    ],
    measures.map((row, at) => (at === 0 ? style.dim(row) : row)),
    ...moved,
    caveatsOf(comparison).map(style.yellow),
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .flatMap((lines) => ["", ...lines])
    .slice(1);
}

export function comparisonMarkdown(comparison: Comparison, heading = "##"): string {
  const { baseline, candidate } = comparison;
  return paragraphs([
    [`${heading} ${code(candidate.label)} against ${code(baseline.label)}: ${outcomeOf(comparison)}`],
    ...explanationsOf(comparison).map((sentences) => [inline(sentences.join(" "))]),
    markdownTable(
      MEASURE_HEADINGS,
      measuresOf(comparison).map((row) => row.map(inline)),
    ),
    ...movedGroups(comparison).flatMap(({ title, evals, more }) => [
      [`**${title}**`],
      markdownTable(
        MOVED_HEADINGS,
        evals.map((each) => movedCells(each, code, code)),
      ),
      more,
    ]),
    caveatsOf(comparison).map((caveat) => `- ${inline(caveat)}`),
  ]);
}

export function differenceOf({ difference, interval, paired, unchanged, onlyInCandidate }: Comparison): string {
  if (unchanged && onlyInCandidate.length > 0)
    return `Nothing changed in the evals that both sides have. Only the candidate has ${listed(onlyInCandidate)}, so that is not compared.`;
  if (unchanged) return "Nothing changed: both sides are the same attempts, so nothing was measured.";
  if (difference === undefined || !interval) return "No eval was graded on both sides.";
  return `The pass rate moved by ${signedPoints(difference)} points (95% interval ${interval.map(signedPoints).join(" to ")}) over ${plural(paired, "eval")}.`;
}

export function findingsOf({
  outcome,
  shift,
  p,
  moved,
  margin,
  power,
  paired,
  errorsCouldHideRegression,
  stoppedEarly,
}: Comparison): string[] {
  const findings: string[] = [];
  if (shift && p) {
    const pValue = p[shift] < 0.001 ? "p < 0.001" : `p = ${p[shift].toFixed(3)}`;
    findings.push(`The suite as a whole got ${shift} (${pValue}).`);
  }
  for (const [verb, sign] of [
    ["Fell", -1],
    ["Rose", 1],
  ] as const) {
    const ids = moved
      .filter(({ significant, change }) => significant && Math.sign(change) === sign)
      .map(({ id }) => id);
    if (ids.length > 0) findings.push(`${verb} by more than chance explains: ${listed(ids)}.`);
  }
  if (outcome === "no-worse") findings.push(`A drop of ${points(margin)} points or more is ruled out.`);
  if (errorsCouldHideRegression) {
    findings.push("So many attempts errored or are missing that they could hide a regression. Run them again.");
  } else if (stoppedEarly && outcome === "inconclusive") {
    const commands = stoppedEarly.complete.map((command) => `\`${line(command, 1000)}\``).join(" and ");
    findings.push(
      `It stopped early, as more attempts were very unlikely to change the gate's answer. That does not rule out a drop of ${points(margin)} points. To complete the run: ${commands}.`,
    );
  } else if (stoppedEarly) {
    findings.push("It stopped early, and the interval is wider to allow for that.");
  } else if (power) {
    const { smallestChange, moreAttempts } = power;
    const reach = smallestChange
      ? `This data can show a change of about ${points(smallestChange)} points or more`
      : "This data is too little to show any change";
    findings.push(`${reach}, and does not rule out a drop of ${points(margin)} points.`);
    if (moreAttempts)
      findings.push(
        `About ${plural(moreAttempts, "more attempt")} on each side would settle it: add ${Math.ceil(moreAttempts / paired)} to --runs.`,
      );
  }
  return findings;
}

/** Rows of raw text. */
export function measuresOf(comparison: Comparison): string[][] {
  const { baseline, candidate, perAttempt, settings } = comparison;
  const measure = (name: string, values: Both<number> | undefined, format: (value: number) => string): string[][] =>
    values ? [[name, format(values.baseline), format(values.candidate), ""]] : [];
  const count = (name: string, key: "reused" | "missing" | "outOfDate"): string[][] =>
    baseline[key] + candidate[key] > 0 ? [[name, String(baseline[key]), String(candidate[key]), ""]] : [];
  return [
    ["Pass rate", rateText(baseline), rateText(candidate), passChangeText(comparison)],
    ["Attempts", String(baseline.attempts), String(candidate.attempts), ""],
    ["Errored", errorsText(baseline), errorsText(candidate), ""],
    ...count("Reused", "reused"),
    ...count("Missing", "missing"),
    ...count("Out of date", "outOfDate"),
    ...metricMeasures(comparison),
    ...measure("Judge's cost per attempt", perAttempt.judgeCostUSD, dollars),
    ...measure("Simulated user's cost", perAttempt.userCostUSD, dollars),
    ...measure("Judging and other time", perAttempt.otherMs, duration),
    ...settings.map((setting) => [setting.name, setting.baseline ?? "(unset)", setting.candidate ?? "(unset)", ""]),
  ];
}

export function passChangeText({
  difference,
  interval,
  paired,
}: Pick<Comparison, "difference" | "interval" | "paired">): string {
  return changeText(PASS, { difference, interval, paired, scale: "score", better: "higher" });
}

function metricMeasures({ metrics }: Comparison): string[][] {
  const compared = Object.entries(metrics).filter(([, { paired }]) => paired > 0);
  const { names, more } = metricsToShow(
    new Map(compared.map(([name, { paired, outcome }]) => [name, outcome ? Infinity : paired])),
  );
  const rows = compared
    .filter(([name]) => names.includes(name))
    .map(([name, metric]) => [
      METRIC_TITLES.get(name) ?? name,
      ...[metric.baseline, metric.candidate].map((value) => (value === undefined ? "" : valueText(name, value))),
      changeText(name, metric),
    ]);
  return [...rows, ...more.map((sentence) => [sentence, "", "", ""])];
}

function movedGroups({ moved }: Comparison): { title: string; evals: MovedEval[]; more: string[] }[] {
  return (["Regressed", "Improved"] as const).flatMap((name) => {
    const evals = moved.filter(({ change }) => change < 0 === (name === "Regressed"));
    const more = evals.length > MAX_MOVED ? [`And ${evals.length - MAX_MOVED} more, which --json lists.`] : [];
    return evals.length > 0 ? [{ title: `${name} (${evals.length})`, evals: evals.slice(0, MAX_MOVED), more }] : [];
  });
}

function movedCells(moved: MovedEval, asId: (id: string) => string, asLocator: (locator: string) => string): string[] {
  const side = ({ passes, attempts, locator }: MovedEval["baseline"]): string =>
    `${passes}/${attempts} ${locator ? asLocator(line(locator)) : ""}`;
  return [asId(moved.id), side(moved.baseline), `→ ${side(moved.candidate)}`, moved.significant ? "beyond chance" : ""];
}

export function caveatsOf(comparison: Comparison): string[] {
  const { definitionChanged, onlyInBaseline, onlyInCandidate, ungraded, shared, candidate } = comparison;
  const lists = {
    "Definition changed, so a move may not be the agent's": definitionChanged,
    "Only in the baseline": onlyInBaseline,
    "Only in the candidate": onlyInCandidate,
    "Not graded on both sides": ungraded,
  };
  return [
    ...Object.entries(lists).flatMap(([title, ids]) => (ids.length > 0 ? [`${title}: ${listed(ids, 10)}`] : [])),
    ...(shared > 0
      ? [
          `No evidence, since they are the same on both sides and were reused: ${shared} of ${plural(candidate.attempts, "attempt")}`,
        ]
      : []),
  ];
}
