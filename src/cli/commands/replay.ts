import { UsageError } from "../../core/errors.ts";
import { defineCommand } from "../command.ts";
import { attemptFlags, attemptOptions, commaList, outputFlags } from "../flags.ts";
import { gateFlags, gateOf } from "../gate-flags.ts";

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
      .positional("evals", { type: "string", array: true, describe: "Ids or folders. Default: all" })
      .options({
        "allow-incomplete": {
          type: "boolean",
          describe: "Grade records that were redacted or cut, or lack excluded folders",
        },
        ...attemptFlags,
        ...gateFlags,
        ...outputFlags,
      }),
  async run(args) {
    const { target, evals = [], allowIncomplete } = args;
    const locator = target.startsWith("@") ? target : undefined;
    if (locator && evals.length > 0)
      throw new UsageError("a locator names one attempt, so it takes no evals", `Run: niceeval replay ${locator}`);
    const options = {
      command: "run" as const,
      experiments: locator ? [] : commaList(target),
      evals,
      allowIncomplete,
      ...attemptOptions(args),
    };
    const { runReportedJob } = await import("../supervisor/reported-job.ts");
    return runReportedJob({ kind: "replay", options, locator }, { ...args, gate: await gateOf(args) });
  },
});
