import { defineCommand } from "../command.ts";
import { attemptFlags, attemptOptions, numberFlag, textFlag } from "../flags.ts";
import { filterFlags, filtersOf } from "../selection-flags.ts";
import { namesOf } from "../typed-paths.ts";

export const check = defineCommand({
  usage: "check [evals..]",
  describe: "Test the evals: each one's solution must pass, and doing nothing must not",
  options: (parser) =>
    parser
      .positional("evals", { type: "string", array: true, describe: "Ids, folders or files. Default: all" })
      .options({
        experiment: textFlag("Use this experiment's sandbox, flags and evals"),
        runs: numberFlag("runs", "Try each eval this often, to find a grader whose verdict varies"),
        ...attemptFlags,
        ...filterFlags,
      })
      .epilogue("Exits 1 when an eval is broken, and 3 when one could not be checked. It stores no results."),
  async run(args) {
    const experiments = args.experiment === undefined ? [] : [args.experiment];
    const options = {
      command: "run" as const,
      experiments,
      evals: namesOf(undefined, args.evals).evals,
      ...filtersOf(args),
      runs: args.runs,
      ...attemptOptions(args),
    };
    return (await import("../supervisor/plain-job.ts")).runPlainJob({ kind: "check", options });
  },
});
