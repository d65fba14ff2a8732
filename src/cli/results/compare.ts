import { UsageError } from "../../core/errors.ts";
import type { ExitCode } from "../../core/exit-codes.ts";
import { type Comparison, compareSides, comparisonExitCode } from "../../results/comparison.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { compareGroups } from "../../results/groups.ts";
import { requireMetrics } from "../../results/metrics.ts";
import { resolveSide } from "../../results/resolve-side.ts";
import type { Side } from "../../results/side.ts";
import { comparisonLines, comparisonMarkdown } from "../../reporters/comparison.ts";
import { writeReportFile } from "../../reporters/files.ts";
import { groupComparisonLines, groupComparisonMarkdown } from "../../reporters/groups.ts";
import { jsonText } from "../../reporters/json-text.ts";
import { warn, write, writeLines } from "../../reporters/output.ts";
import { styleFor } from "../../reporters/style.ts";

const GRAVEST_FIRST: Comparison["outcome"][] = ["worse", "inconclusive", "no-worse", "better"];

export interface CompareArguments {
  baseline: string;
  candidate: string;
  margin?: number;
  metric?: string[];
  by?: string;
  require?: "no-worse";
  experiment?: string;
  json?: boolean;
  markdown?: string;
}

export function runCompare(args: CompareArguments): ExitCode {
  if (args.json && args.markdown === "")
    throw new UsageError("--json and --markdown cannot both print", "Give --markdown a path.");
  const [baseline, candidate] = [sidesOf(args.baseline, args.experiment), sidesOf(args.candidate, args.experiment)];
  requireMetrics(args.metric ?? [], baseline, args.baseline);
  requireMetrics(args.metric ?? [], candidate, args.candidate);
  const terms = { margin: args.margin, metrics: args.metric };
  const { comparisons, pairs, unpaired } = compareSides(baseline, candidate, terms);
  const { by } = args;
  const groups = by === undefined ? undefined : compareGroups(pairs, by, terms);
  const isLeftOver = (side: Side): boolean => comparisons.every((each) => each.baseline.label !== side.label);
  const leftOver = candidate.some(({ isNamed }) => isNamed) ? [] : baseline.filter(isLeftOver);
  for (const { label } of [...leftOver, ...unpaired]) warn(`${label} has no counterpart, so it is not compared`);
  const markdown = (): string =>
    [
      ...comparisons.map((comparison) => comparisonMarkdown(comparison)),
      ...(by && groups ? [groupComparisonMarkdown(groups, by)] : []),
    ].join("\n");
  const style = styleFor(process.stdout);
  const lines = (): string[] =>
    [
      ...comparisons.map((each) => comparisonLines(each, style)),
      ...(by && groups ? [groupComparisonLines(groups, by, style)] : []),
    ]
      .flatMap((section) => ["", ...section])
      .slice(1);
  if (args.markdown) writeReportFile(args.markdown, markdown());
  if (args.json) write(process.stdout, jsonText({ ...toDocument(comparisons), groups }));
  else if (args.markdown === "") write(process.stdout, markdown());
  else writeLines(process.stdout, lines());
  return comparisonExitCode(comparisons, args.require);
}

function sidesOf(text: string, experiment: string | undefined): Side[] {
  const sides = resolveSide(RESULTS_DIR, text, warn);
  const chosen = sides.filter(({ experimentId }) => experiment === undefined || experimentId === experiment);
  if (chosen.length > 0) return chosen;
  throw new UsageError(
    `${text} has no results of "${experiment}"`,
    `It has: ${sides.map((side) => side.experimentId).join(", ")}`,
  );
}

/** With several experiments, the top level is the gravest comparison, and `comparisons` has them all. */
function toDocument(comparisons: Comparison[]): object {
  const rank = ({ outcome }: Comparison): number => GRAVEST_FIRST.indexOf(outcome);
  const [gravest] = comparisons.toSorted((a, b) => rank(a) - rank(b));
  return { ...gravest, ...(comparisons.length > 1 && { comparisons }) };
}
