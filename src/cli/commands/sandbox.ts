import type { Argv } from "yargs";
import { type Command, defineCommand } from "../command.ts";

const kept = (): Promise<typeof import("./sandbox-kept.ts")> => import("./sandbox-kept.ts");
const changes = (): Promise<typeof import("./sandbox-changes.ts")> => import("./sandbox-changes.ts");
const jobs = (): Promise<typeof import("../supervisor/plain-job.ts")> => import("../supervisor/plain-job.ts");

const withId = (parser: Argv): Argv<{ id: string }> =>
  parser.positional("id", { type: "string", demandOption: true, describe: "From `sandbox list`, or a @locator" });

const list = defineCommand({
  usage: "list",
  describe: "List kept sandboxes, with their state now",
  options: (parser) => parser,
  run: async () => (await kept()).list(),
});

// Not through `defineCommand`, as its exit code is that of the user's command.
const enter: Command = (commands) =>
  commands.command(
    "enter <id>",
    "Open a shell in a kept sandbox, or run the command that follows --",
    (parser) => withId(parser).option("leave-running", { type: "boolean", describe: "Do not suspend it afterwards" }),
    async ({ id, leaveRunning = false, "--": rest }) => {
      process.exitCode = await (await kept()).enter(id, Array.isArray(rest) ? rest.map(String) : [], leaveRunning);
    },
  );

const history = defineCommand({
  usage: "history <id>",
  describe: "List the files that each turn changed",
  options: withId,
  run: async ({ id }) => (await changes()).history(id),
});

const diff = defineCommand({
  usage: "diff <id>",
  describe: "Print each turn's changes as patches",
  options: (parser) =>
    withId(parser)
      .option("window", { type: "string", requiresArg: true, describe: "Only this turn, such as s1/t2" })
      .option("path", { type: "string", requiresArg: true, describe: "Only this file or folder" }),
  run: async ({ id, window, path }) => (await changes()).diff(id, { window, path }),
});

const stop = defineCommand({
  usage: "stop [ids..]",
  describe: "Destroy kept sandboxes, and forget them",
  options: (parser) =>
    parser
      .positional("ids", { type: "string", array: true, describe: "From `sandbox list`, or @locators" })
      .option("all", { type: "boolean", describe: "All that this project has kept" }),
  run: async ({ ids = [], all = false }) => (await kept()).stop(ids, all),
});

const prune = defineCommand({
  usage: "prune",
  describe: "Remove what dead runs left behind",
  options: (parser) =>
    parser.option("snapshots", { type: "boolean", describe: "Also the snapshots that no sandbox uses" }),
  run: async ({ snapshots = false }) => (await import("./sandbox-prune.ts")).prune({ snapshots }),
});

// These two load project code, so they run under the supervisor.
const restore = defineCommand({
  usage: "restore <locator>",
  describe: "Rebuild an attempt's workspace in a fresh sandbox, and keep it",
  options: (parser) =>
    parser
      .positional("locator", { type: "string", demandOption: true, describe: "The attempt, such as @1l7tbq95" })
      .option("turn", { type: "string", requiresArg: true, describe: "Stop after this turn, such as s1/t2" }),
  run: async ({ locator, turn }) => (await jobs()).runPlainJob({ kind: "restore", locator, turn }),
});

const test = defineCommand({
  usage: "test [experiment]",
  describe: "Run the conformance suite on the project's sandbox provider",
  options: (parser) =>
    parser.positional("experiment", { type: "string", describe: "Whose sandbox; default: the config's" }),
  run: async ({ experiment }) => (await jobs()).runPlainJob({ kind: "conformance", experiment }),
});

/** In the order of `--help`. */
const subcommands: Command[] = [list, enter, history, diff, stop, prune, restore, test];

export const sandbox: Command = (parser) =>
  parser.command("sandbox", "Work with kept and orphaned sandboxes", (builder) =>
    subcommands.reduce((built, add) => add(built), builder).demandCommand(1, "no sandbox command given"),
  );
