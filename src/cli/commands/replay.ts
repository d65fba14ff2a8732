import { UsageError } from "../../core/errors.ts";
import { defineCommand } from "../command.ts";
import { attemptFlags, attemptOptions, outputFlags } from "../flags.ts";
import { debugFlags, debugOptions, watchFlags } from "../debug-flags.ts";
import { gateFlags, gateOf } from "../gate-flags.ts";
import { filterFlags, filtersOf } from "../selection-flags.ts";
import { refuseClashes, startRun } from "../start-run.ts";
import { namesOf } from "../typed-paths.ts";

export const replay = defineCommand({
  usage: "replay <target> [evals..]",
  describe: "Grade recorded attempts again with today's evals, without the agent",
  options: (parser) =>
    parser
      .positional("target", {
        type: "string",
        demandOption: true,
        describe: "An experiment, a folder of them, or an @locator",
      })
      .positional("evals", { type: "string", array: true, describe: "Ids, folders or files. Default: all" })
      .options({
        "allow-incomplete": {
          type: "boolean",
          describe: "Grade records that were redacted or cut, or lack excluded folders",
        },
        ...attemptFlags,
        ...filterFlags,
        ...watchFlags,
        ...debugFlags,
        ...gateFlags,
        ...outputFlags,
      }),
  async run(args) {
    refuseClashes(args);
    const { target, evals = [], allowIncomplete } = args;
    const locator = target.startsWith("@") ? target : undefined;
    if (locator && evals.length > 0)
      throw new UsageError("a locator names one attempt, so it takes no evals", `Run: niceeval replay ${locator}`);
    const options = {
      command: "run" as const,
      ...namesOf(locator ? undefined : target, evals),
      ...filtersOf(args),
      allowIncomplete,
      ...attemptOptions(args),
      ...debugOptions(args, args.maxConcurrency),
    };
    return startRun({ kind: "replay", options, locator }, { ...args, gate: await gateOf(args) });
  },
});
