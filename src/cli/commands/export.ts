import { defineCommand } from "../command.ts";

export const exportResults = defineCommand({
  usage: "export [targets..]",
  describe: "Write results as ATIF trajectories or as CSV",
  options: (parser) =>
    parser
      .positional("targets", {
        type: "string",
        array: true,
        default: [],
        defaultDescription: "all",
        describe: "Eval prefixes, or one @locator",
      })
      .options({
        format: {
          choices: ["atif", "csv"] as const,
          demandOption: true,
          describe: "A trajectory, or a row, for each attempt",
        },
        out: {
          type: "string",
          requiresArg: true,
          describe: "A file, or for several trajectories a folder",
          defaultDescription: "stdout",
        },
        experiment: { type: "string", requiresArg: true, describe: "Only this experiment, or folder of experiments" },
        run: { type: "string", requiresArg: true, describe: "Read this results folder or snapshot, not .niceeval" },
      })
      .example("$0 export --format csv --out results.csv", "")
      .example("$0 export --format atif @1l7tbq95", ""),
  async run(args) {
    const { runExport } = await import("../../reporters/commands/export.ts");
    return runExport(args);
  },
});
