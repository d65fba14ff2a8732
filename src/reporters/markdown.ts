import type { Comparison } from "../results/comparison.ts";
import type { RunReport } from "../runner/report/report.ts";
import { comparisonMarkdown } from "./comparison.ts";
import { explain } from "./failure.ts";
import { countsOf, describeUndone, oldestReusedAge, problemsOf, spentIn } from "./follow-up.ts";
import { dollars, duration } from "./format.ts";
import { code, fenced, inline, markdownTable, paragraphs } from "./markdown-text.ts";
import { metricsMarkdown } from "./metrics.ts";
import { experimentsOf, NUMBER_HEADINGS, numberCells, numberNotes } from "./numbers.ts";
import { plain } from "./style.ts";

/** Few enough to fit a pull-request comment. */
const MAX_PROBLEMS = 15;

export function toMarkdown(report: RunReport, comparisons: readonly Comparison[] = []): string {
  const experiments = experimentsOf(report);
  const problems = problemsOf(report);
  const unshown = problems.slice(MAX_PROBLEMS).flat().length;
  return paragraphs([
    [`## niceeval: ${report.outcome}`],
    [totalsOf(report)],
    [...report.reasons, ...report.undone.map(describeUndone)].map((sentence) => `- ${inline(sentence)}`),
    markdownTable(
      NUMBER_HEADINGS,
      experiments.map((numbers) => [code(numbers.id), ...numberCells(numbers).map(inline)]),
    ),
    experiments.flatMap((numbers) => numberNotes(numbers).map((note) => `- ${code(numbers.id)}: ${inline(note)}`)),
    ...metricsMarkdown(experiments),
    ...comparisons.map((comparison) => [comparisonMarkdown(comparison, "###").trimEnd()]),
    problems.length > 0 ? ["### Failures and errors"] : [],
    ...problems
      .slice(0, MAX_PROBLEMS)
      .map(([{ result, sourceLines }, ...alike]) => [
        `${code(result.id)} ${result.verdict} under ${code(result.experimentId ?? result.agent)}` +
          `${alike.length > 0 ? `, and ${alike.length} more likewise` : ""}: ${code(`niceeval show ${result.locator}`)}`,
        "",
        ...fenced(explain(result, plain, { sourceLines, maxAssertions: 2, maxLines: 4 })),
      ]),
    unshown > 0 ? [`And ${unshown} more. \`niceeval show\` lists them.`] : [],
  ]);
}

function totalsOf(report: RunReport): string {
  const counts = Object.entries(countsOf(report)).flatMap(([name, count]) => (count > 0 ? [`${count} ${name}`] : []));
  const [spent, age] = [spentIn(report), oldestReusedAge(report)];
  return inline(
    `${counts.join(", ")} in ${duration(report.durationMs)}${spent === undefined ? "" : `, for ${dollars(spent)}`}.${age ? ` The oldest reused verdict is ${age} old.` : ""}`,
  );
}
