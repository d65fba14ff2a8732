import { defineCommand } from "../command.ts";
import { attemptFlags } from "../flags.ts";

export const list = defineCommand({
  usage: "list [evals..]",
  describe: "List the project's evals and experiments",
  options: (parser) =>
    parser.positional("evals", { type: "string", array: true, describe: "Ids or folders. Default: all" }).options({
      tag: attemptFlags.tag,
      json: { type: "boolean", default: false, describe: "Print one JSON document" },
    }),
  async run({ evals = [], tag, json }) {
    return (await import("../supervisor/plain-job.ts")).runPlainJob({ kind: "list", evals, tag, json });
  },
});
