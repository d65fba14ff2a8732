import yargs, { type Arguments, type Argv } from "yargs";
import { UsageError } from "../core/errors.ts";
import { ExitCode } from "../core/exit-codes.ts";
import { registerSecretsIn } from "../core/redact.ts";
import { VERSION } from "../core/version.ts";
import { useConfig } from "../project/discover.ts";
import { filesOfFlags, removeReports, type ReportFile } from "../reporters/report-file.ts";
import { commands } from "./commands/index.ts";
import { describeFailure } from "./describe-failure.ts";
import { loadEnvFile } from "./env-file.ts";
import { stopLeftServices } from "./supervisor/left-services.ts";
import { dismissUnusedWorker } from "./supervisor/worker-process.ts";
import { checkConfigFlag, resolveTypedPaths } from "./typed-paths.ts";

export async function main(argv: string[], config?: string): Promise<void> {
  if (config) useConfig(config);
  const parser = commands.reduce((base, add) => add(base), baseParser(withOptionalValues(argv)));
  try {
    registerSecretsIn(process.env);
    await parser.parseAsync();
  } catch (error) {
    process.stderr.write(describeFailure(error));
    process.exitCode = ExitCode.cannotStart;
    const reports = parser.parsed ? reportsAskedFor(parser.parsed.argv) : [];
    if (reports.length > 0)
      (await import("../reporters/files.ts")).writeErrorReports(reports, describeFailure(error).trim());
  }
  dismissUnusedWorker();
  await stopLeftServices();
}

function reportsAskedFor({
  _: [command],
  help,
  version,
  dry,
  json,
  junit,
  markdown,
}: Record<string, unknown> & { _: unknown[] }): ReportFile[] {
  const isReported = ["run", "exp", "replay", "compare"].includes(String(command)) && !help && !version && !dry;
  return isReported ? filesOfFlags({ json, junit, markdown }) : [];
}

const BARE_FLAGS = new Map([
  ["--keep-sandbox", "--keep-sandbox=failed"],
  ["--inspect", "--inspect=9229"],
  ["--inspect-brk", "--inspect-brk=9229"],
]);

/** An optional value needs the `=` form, so that the bare flag never swallows the argument after it. */
function withOptionalValues(argv: string[]): string[] {
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length;
  return argv.map((word, index) => (index < end && BARE_FLAGS.get(word)) || word);
}

function baseParser(argv: string[]): ReturnType<typeof yargs> {
  return yargs(argv)
    .scriptName("niceeval")
    .locale("en")
    .parserConfiguration({ "parse-positional-numbers": false, "dot-notation": false, "populate--": true })
    .version(VERSION)
    .alias({ help: "h", version: "v" })
    .option("config", { type: "string", requiresArg: true, describe: "Use this config, and the project that it is in" })
    .strict()
    .demandCommand(1, "no command given")
    .recommendCommands()
    .wrap(Math.min(process.stdout.columns || 100, 120))
    .exitProcess(false)
    .middleware(keepLastValues, true)
    .middleware(resolveTypedPaths, true)
    .middleware(checkConfigFlag)
    .middleware((args) => removeReports(reportsAskedFor(args)))
    .middleware(prepareEnvironment)
    .fail((message: string | null, error: Error | undefined, command) => {
      if (message === null) throw error;
      if (message.startsWith("Not enough non-option arguments")) refuseMissingArgument(command);
      throw new UsageError(message, "Run `niceeval --help`, or `niceeval <command> --help`, to see the usage.");
    });
}

/** A broken `.env` must not stop what needs no variable. */
function prepareEnvironment({ _: [command], help, version }: Arguments): void {
  if (help || version || command === undefined || command === "init") return;
  loadEnvFile();
  registerSecretsIn(process.env);
}

function refuseMissingArgument(command: Argv): never {
  let usage = "";
  command.showHelp((help) => ([usage = ""] = help.split("\n")));
  throw new UsageError("an argument is missing", `Usage: ${usage}\nAdd --help to see what each one is.`);
}

/** The only arguments that are lists. */
const LISTS = new Set([
  "_",
  "--",
  "evals",
  "targets",
  "dirs",
  "ids",
  "metric",
  "min-score",
  "minScore",
  "flag",
  "tests",
]);

/** A flag that is given twice has its last value, so that a script's defaults can be overridden. */
function keepLastValues(args: Arguments): void {
  for (const [name, value] of Object.entries(args))
    if (Array.isArray(value) && !LISTS.has(name)) args[name] = value.at(-1);
}
