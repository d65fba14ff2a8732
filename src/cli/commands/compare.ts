import type { Options } from "yargs";
import { UsageError } from "../../core/errors.ts";
import { defineCommand } from "../command.ts";
import { byFlag, commaList, textFlag } from "../flags.ts";

export const comparisonOptions = {
  margin: {
    type: "number",
    requiresArg: true,
    defaultDescription: "5",
    describe: "The loss that `no-worse` must rule out: in points for rates and scores, else in percent",
    coerce: toFraction,
  },
  metric: {
    type: "string",
    requiresArg: true,
    describe: "Decide on these metrics, joined by commas; `pass` is the pass rate",
    coerce: toMetricNames,
  },
  require: { choices: ["no-worse"], describe: "Exit 3 unless the outcome is no-worse or better" },
} as const satisfies Record<string, Options>;

export const compare = defineCommand({
  usage: "compare <baseline> <candidate>",
  describe: "Say whether the candidate is better, worse or no worse than the baseline",
  options: (parser) =>
    parser
      .positional("baseline", {
        type: "string",
        demandOption: true,
        describe: "An experiment id, a snapshot or a results folder",
      })
      .positional("candidate", { type: "string", demandOption: true, describe: "Likewise" })
      .options({
        ...comparisonOptions,
        by: byFlag,
        experiment: textFlag("Of results folders, compare only this experiment"),
        json: { type: "boolean", describe: "Print one JSON document" },
        markdown: { type: "string", describe: "Write a pull-request comment to this path, or with no path print it" },
      })
      .example("$0 compare prompt/old prompt/new", "Two experiments")
      .example("$0 compare ./main-results .niceeval", "The same experiments, before and after")
      .epilogue("Exits 1 for worse, 2 for sides that cannot be compared, and 3 when errors could hide a regression."),
  async run(args) {
    const { runCompare } = await import("../results/compare.ts");
    return runCompare(args);
  },
});

function toMetricNames(given: string | string[]): string[] {
  const names = [given].flat().flatMap((text) => commaList(text || ""));
  if (names.includes("")) throw new UsageError("--metric takes names joined by commas, such as --metric pass,cost");
  return [...new Set(names)];
}

function toFraction(points: number): number {
  if (points >= 0 && points < 100) return points / 100;
  throw new UsageError("--margin takes percentage points, from 0 to under 100, such as --margin 5");
}
