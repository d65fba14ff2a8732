import type { ArgumentsCamelCase, Argv } from "yargs";
import { UsageError } from "../core/errors.ts";
import type { ExitCode } from "../core/exit-codes.ts";

export interface CommandDefinition<Args> {
  /** In yargs' notation, such as `show [targets..]`. */
  usage: string;
  describe: string;
  options(parser: Argv): Argv<Args>;
  /** Import what the command needs here, so that the others do not pay for it. Throw a `UsageError` to exit 2. */
  run(args: ArgumentsCamelCase<Args>): Promise<ExitCode>;
}

export type Command = (parser: Argv) => Argv;

export function defineCommand<Args>(definition: CommandDefinition<Args>): Command {
  return (parser) =>
    parser.command(
      definition.usage,
      definition.describe,
      (builder) => definition.options(builder),
      async (args) => {
        refuseRest(args["--"]);
        process.exitCode = await definition.run(args);
      },
    );
}

/** If words after `--` were ignored, `run claude -- qa` would pay for every eval. */
function refuseRest(words: unknown): void {
  if (Array.isArray(words) && words.length > 0)
    throw new UsageError(`"${words.join(" ")}" follows --, where this command takes nothing`, "Remove the --.");
}
