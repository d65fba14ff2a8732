import { ExitCode } from "../../core/exit-codes.ts";
import { defineCommand } from "../command.ts";

export const init = defineCommand({
  usage: "init",
  describe: "Start a project here, with one eval and one experiment that pass at once",
  options: (parser) => parser.epilogue("It never overwrites a file."),
  async run() {
    const { scaffold } = await import("../../project/scaffold.ts");
    process.stdout.write(`${[...scaffold(), "", "Next: npx niceeval run"].join("\n")}\n`);
    return ExitCode.holds;
  },
});
