import { defineCommand } from "../command.ts";
import { textFlag } from "../flags.ts";
import { withQuery } from "./results-query.ts";

export const view = defineCommand({
  usage: "view [targets..]",
  describe: "Open stored results in a browser, or write them as a static site",
  options: (parser) =>
    withQuery(parser)
      .describe("targets", "Eval prefixes, a snapshot, or one @locator")
      .options({
        port: {
          type: "number",
          requiresArg: true,
          describe: "Listen on this port of 127.0.0.1; default: any free one",
        },
        open: { type: "boolean", describe: "Open a browser; on by default in a terminal, and --no-open turns it off" },
        out: { ...textFlag("Write a static site to this folder"), conflicts: "port" },
        "allow-sensitive-artifacts": {
          type: "boolean",
          implies: "out",
          describe: "Export results that were stored without redaction",
        },
      })
      .example("$0 view qa", "The evals under qa/, updated while a run is going")
      .example("$0 view --out site", "A site to attach to a CI run"),
  async run(args) {
    const { runView } = await import("../../view/command.ts");
    return runView(args);
  },
});
