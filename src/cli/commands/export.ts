import { defineCommand } from "../command.ts";
import { textFlag } from "../flags.ts";
import { withQuery } from "./results-query.ts";

export const exportResults = defineCommand({
  usage: "export [targets..]",
  describe: "Write results as ATIF trajectories or as CSV",
  options: (parser) =>
    withQuery(parser)
      .options({
        format: {
          choices: ["atif", "csv"] as const,
          demandOption: true,
          describe: "A trajectory, or a row, for each attempt",
        },
        out: { ...textFlag("A file, or for several trajectories a folder"), defaultDescription: "stdout" },
      })
      .example("$0 export --format csv --out results.csv", "")
      .example("$0 export --format atif @1l7tbq95", ""),
  async run(args) {
    const { runExport } = await import("../results/export.ts");
    return runExport(args);
  },
});
