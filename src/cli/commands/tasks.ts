import { posix, resolve } from "node:path";
import { UsageError } from "../../core/errors.ts";
import { type Command, defineCommand } from "../command.ts";
import { numberFlag, textFlag } from "../flags.ts";
import { typedIn } from "../project-root.ts";

const DEFAULT_LIMIT = 20;

const fromGit = defineCommand({
  usage: "from-git [repo]",
  describe: "Turn commits that change both code and tests into evals",
  options: (parser) =>
    parser
      .positional("repo", { type: "string", describe: "A repository on this machine. Default: the project's own" })
      .options({
        test: { ...textFlag('The command that runs the tests, such as "npm test"'), demandOption: true },
        setup: textFlag('The command that installs dependencies, such as "npm ci"'),
        image: textFlag("The image to work in. Default: that of the config's sandbox"),
        tests: {
          type: "string",
          array: true,
          nargs: 1,
          describe: "A glob of the files that are tests. May be repeated. Default: the usual names",
        },
        report: textFlag("The JUnit or TAP file that the test command writes, or a folder of JUnit files"),
        since: textFlag("Only commits after this one"),
        limit: numberFlag("limit", `Stop once this many of the newest commits are tasks. Default: ${DEFAULT_LIMIT}`),
        out: textFlag("The folder for the tasks. Default: evals/history"),
      })
      .epilogue("It calls no model. Exits 1 when no commit makes a task, and 3 when one could not be tried."),
  async run({ repo, test, setup, image, tests, report, since, limit = DEFAULT_LIMIT, out = "evals/history" }) {
    if (tests?.some((glob) => /^\s*(!|$)/.test(glob)))
      throw new UsageError("a glob of --tests is empty, or starts with !", "Name the files that are tests.");
    const request = {
      folder: repo === undefined ? process.cwd() : resolve(typedIn, repo),
      recipe: { test, setup, image, tests, report: report && inRepository(report) },
      since,
      limit,
      out: resolve(out),
    };
    return (await import("../supervisor/plain-job.ts")).runPlainJob({ kind: "tasks", request });
  },
});

function inRepository(report: string): string {
  const path = posix.normalize(report).replace(/(?<=.)\/$/, "");
  if (!/^(\/|\.\.?(\/|$))/.test(path)) return path;
  throw new UsageError(
    `--report ${report} is not within the repository`,
    "Give its path from the root, such as junit.xml.",
  );
}

export const tasks: Command = (commands) =>
  commands.command("tasks", "Make evals from a repository's history", (parser) =>
    fromGit(parser).demandCommand(1, "name a source: `niceeval tasks from-git`"),
  );
