import { defineCommand } from "../command.ts";
import { commaList } from "../flags.ts";

export const doctor = defineCommand({
  usage: "doctor [experiments]",
  describe: "Say which experiments are ready to run, and what the others lack",
  options: (parser) =>
    parser
      .positional("experiments", {
        type: "string",
        describe: "An id, a folder, or several joined by commas. Default: all",
      })
      .epilogue("Exits 1 when an experiment is not ready, and 2 when the project does not load."),
  async run({ experiments }) {
    return (await import("../supervisor/plain-job.ts")).runPlainJob({
      kind: "doctor",
      experiments: commaList(experiments),
    });
  },
});
