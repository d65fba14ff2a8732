import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { project, scratch } from "../support/project.ts";
import { sandboxed, source } from "../support/suites.ts";

/** A repository. In `commit`, a file whose content is null is deleted. */
export function repository(dir = scratch()) {
  const identity = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"];
  const git = (...args) =>
    execFileSync("git", [...identity, ...args], { cwd: dir, encoding: "utf8", stdio: "pipe" }).trim();
  git("init", "-q", "-b", "main");
  function commit(message, files) {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(dir, path)), { recursive: true });
      if (content === null) rmSync(join(dir, path));
      else writeFileSync(join(dir, path), content, { mode: content.startsWith("#!") ? 0o755 : 0o644 });
    }
    git("add", "-A");
    git("commit", "-q", "-m", message);
    return git("rev-parse", "--short=8", "HEAD");
  }
  return { dir, git, commit };
}

/** A project for a repository's tasks. Its snapshots are its own. */
export function tasksOf(repo, sandbox = 'localSandbox({ isolation: "none" })') {
  const own = project({ "niceeval.config.ts": source(`export default { sandbox: ${sandbox} };`) });
  const env = { XDG_CACHE_HOME: scratch() };
  return {
    ...own,
    make: (...args) => own.run(["tasks", "from-git", repo.dir, ...args], env),
    /** The same, where no commit makes a task. */
    makeNone: (...args) => own.run(["tasks", "from-git", repo.dir, ...args], { ...env, exit: 1 }),
    run: (args, more) => own.run(args, { ...env, ...more }),
    /** Runs an agent for each shell script, and gives its results by its name. */
    async attempt(scripts, { evals = "history", exit = 0 } = {}) {
      for (const [name, script] of Object.entries(scripts)) {
        const send = `return reply(input.text + "\\n" + (await ctx.sandbox.runShell(${JSON.stringify(script)})).stdout);`;
        own.write({ [`experiments/${name}.ts`]: sandboxed({ send, sandbox }) });
      }
      const outcome = await own.report(`run ${Object.keys(scripts).join(",")} ${evals}`, { ...env, exit });
      const by = (value) => Object.fromEntries(outcome.results.map((each) => [each.experimentId, value(each)]));
      return { ...outcome, byAgent: by((result) => result), verdicts: by(({ verdict }) => verdict) };
    },
  };
}

/** What the command said of each commit, by its subject. */
export function notesIn(stdout) {
  return Object.fromEntries(
    [...stdout.matchAll(/^[\da-f]{8} (.*)\n {2}(.*)$/gm)].map(([, subject, note]) => [subject, note]),
  );
}
