import type { Argv } from "yargs";
import type { Query } from "../../results/selection.ts";
import { textFlag } from "../flags.ts";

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
      experiment: textFlag("Only this experiment, or folder of experiments"),
      run: textFlag("Read this results folder or snapshot, not .niceeval"),
    });
}
