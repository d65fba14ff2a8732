import { defineCommand } from "../command.ts";
import { byFlag } from "../flags.ts";
import { withQuery } from "./results-query.ts";

const ONE_ATTEMPT = "With a locator:";

export const show = defineCommand({
  usage: "show [targets..]",
  describe: "Show stored results: all of them, some evals, or one attempt",
  options: (parser) =>
    withQuery(parser)
      .options({
        by: byFlag,
        history: { type: "boolean", describe: "One row for each snapshot, newest first" },
        json: { type: "boolean", describe: "Print one JSON document" },
        eval: { type: "boolean", group: ONE_ATTEMPT, describe: "The eval's source, with each assertion's outcome" },
        execution: { type: "boolean", group: ONE_ATTEMPT, describe: "The conversation, with tool calls" },
        timing: {
          type: "string",
          group: ONE_ATTEMPT,
          describe: "Phases, turns, commands and spans; --timing=full leaves out none",
        },
        diff: {
          type: "string",
          group: ONE_ATTEMPT,
          describe: "The agent's changes; --diff=path for one file or folder",
        },
      })
      .example("$0 show qa/refund", "Each attempt of one eval")
      .example("$0 show @1l7tbq95 --execution", "What the agent did in one attempt"),
  async run(args) {
    const { runShow } = await import("../results/show.ts");
    return runShow(args);
  },
});
