import { defineCommand } from "../command.ts";
import { textFlag } from "../flags.ts";

export const label = defineCommand({
  usage: "label <locator> <assertion> <verdict>",
  describe: "Record your own verdict on a judged assertion",
  options: (parser) =>
    parser
      .positional("locator", { type: "string", demandOption: true, describe: "The attempt" })
      .positional("assertion", {
        type: "string",
        demandOption: true,
        describe: "Its number in `show @locator`, or its name",
      })
      .positional("verdict", { choices: ["pass", "fail"] as const, demandOption: true, describe: "What is right" })
      .options({
        note: textFlag("Your reason"),
        run: textFlag("Read this results folder or snapshot, not .niceeval"),
      })
      .example('$0 label @1l7tbq95 2 fail --note "Curt"', "")
      .example("$0 label @1l7tbq95 polite pass", ""),
  async run(args) {
    return (await import("../results/label.ts")).runLabel(args);
  },
});
