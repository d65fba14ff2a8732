import { defineCommand } from "../command.ts";
import { filterFlags, filtersOf } from "../selection-flags.ts";
import { namesOf } from "../typed-paths.ts";

export const list = defineCommand({
  usage: "list [evals..]",
  describe: "List the project's evals and experiments",
  options: (parser) =>
    parser
      .positional("evals", { type: "string", array: true, describe: "Ids, folders or files. Default: all" })
      .options({
        ...filterFlags,
        json: { type: "boolean", default: false, describe: "Print one JSON document" },
      }),
  async run(args) {
    const options = { ...namesOf(undefined, args.evals), ...filtersOf(args) };
    return (await import("../supervisor/plain-job.ts")).runPlainJob({ kind: "list", options, json: args.json });
  },
});
