import type { Argv } from "yargs";
import type { Query } from "../../results/selection.ts";

/** The arguments by which a command chooses stored results. */
export function withQuery(parser: Argv): Argv<Query> {
  return parser
    .positional("targets", {
      type: "string",
      array: true,
      default: [],
      defaultDescription: "all",
      describe: "Eval prefixes, or one @locator",
    })
    .options({
      experiment: { type: "string", requiresArg: true, describe: "Only this experiment, or folder of experiments" },
      run: { type: "string", requiresArg: true, describe: "Read this results folder or snapshot, not .niceeval" },
    });
}
