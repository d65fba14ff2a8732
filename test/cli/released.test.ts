// What the first release wrote and offered works for good. See test/fixtures/released/record.js.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { fieldsOfDocuments, serveModels } from "../fixtures/released/shared.js";
import { project, repository, scratch } from "../support/project.ts";

const fixture = join(repository, "test/fixtures/released");
const recorded = JSON.parse(readFileSync(join(fixture, "recorded.json"), "utf8"));
const locators = recorded.attempts.map(({ locator }) => locator);
const newest = (id) => recorded.attempts.findLast((attempt) => attempt.id === id).locator;

/** The project with the results that the release stored for it. `called` lists what its agents and its judge were asked. */
async function stored() {
  const copy = project();
  cpSync(join(fixture, "project"), copy.dir, { recursive: true });
  cpSync(join(fixture, "results"), join(copy.dir, ".niceeval"), { recursive: true });
  const models = await serveModels();
  onTestFinished(() => void models.close());
  const outside = project({ log: "" });
  const env = { ...models.env, TEST_LOG: join(outside.dir, "log") };
  return {
    ...copy,
    run: (args, more) => copy.run(args, { ...env, ...more }),
    report: (args, more) => copy.report(args, { ...env, ...more }),
    called: () => [...outside.read("log").split("\n").slice(0, -1), ...models.asked],
  };
}

describe("results that the release stored", () => {
  test("open whole in show, export and view", async () => {
    const { run, find } = await stored();
    const shown = await run("show --json");
    expect([shown.stderr, JSON.parse(shown.stdout).experiments]).toMatchObject([
      "",
      [
        { id: "scripted", passed: 8, failed: 2, errored: 6, missing: 0, errors: { agent: 2, eval: 2, judge: 2 } },
        { id: "served", passed: 1, failed: 1, errored: 0, missing: 0 },
        { id: "shell", passed: 1, failed: 0, errored: 0, missing: 0, costUSD: 0.25 },
      ],
    ]);

    const csv = await run("export --format csv");
    expect([csv.stderr, csv.stdout.trim().split("\n").length]).toEqual(["", 1 + 19]);
    expect((await run("export --format atif --out atif")).output).toBe("Wrote 19 attempts to atif\n");
    expect(find("atif/**/trajectory.json")).toHaveLength(19);
    expect(await run("view --out site")).toMatchObject({ stderr: "" });
    for (const locator of csv.stdout.match(/@1\w{7}/g)) expect(find(`site/**/attempts/${locator}.js`)).toHaveLength(1);

    const code = await run(`show ${newest("code")} --eval --execution --diff --timing`);
    for (const text of ["t.sandbox.fileDeleted", "I ran the script", "+export const total", "sandbox.create"])
      expect(code.stdout).toContain(text);
    expect((await run(`show ${newest("chat/judge-fails")}`)).stdout).toContain("the judge is away");
  });

  test("open whole in the library", async () => {
    const { openResults, resolveLocator } = await import(join(repository, "dist/results.js"));
    const results = await openResults(join((await stored()).dir, ".niceeval"));
    expect(results.experiments.map(({ id, snapshots }) => [id, snapshots.length])).toEqual([
      ["scripted", 2],
      ["served", 1],
      ["shell", 2],
    ]);
    for (const { locator, experimentId, id, attempt, verdict, blame } of recorded.attempts) {
      const found = resolveLocator(results, locator);
      expect([found.result, found.result.error?.blame]).toMatchObject([{ experimentId, id, attempt, verdict }, blame]);
      expect(await found.events()).not.toHaveLength(0);
      expect(await found.sources()).not.toHaveLength(0);
    }
    const { files } = await resolveLocator(results, newest("code")).diff();
    expect(Object.keys(files).sort()).toEqual(["README.md", "src/prices.js"]);
    expect(resolveLocator(results, newest("chat/judged")).result.assertions[0].judge.reasoning).toBe("It is.");
    expect([results.skipped, results.warnings]).toEqual([[], []]);
  });

  test("have locators that all resolve", async () => {
    const { run } = await stored();
    for (const { locator, id, verdict } of recorded.attempts) {
      const { stdout, stderr } = await run(`show ${locator}`);
      expect([stderr, stdout.includes(id), stdout.includes(verdict)], locator).toEqual(["", true, true]);
    }
  });

  test("are reused, again and again, and only the eval's own errors go back to the agent", async () => {
    const { report, called } = await stored();
    const settled = recorded.attempts.filter(({ blame }) => blame === undefined || blame === "agent");
    for (const times of [1, 2]) {
      const { results } = await report("run", { exit: 1 });
      const reused = results.filter(({ id }) => !/eval-errs|judge-fails/.test(id));
      expect(reused).toHaveLength(15);
      for (const { locator, id, verdict } of reused)
        expect(settled).toContainEqual(expect.objectContaining({ locator, id, verdict }));
      const unjudged = results.filter(({ id }) => id === "chat/judge-fails");
      expect(unjudged.map(({ verdict }) => verdict)).toEqual(["errored", "errored"]);
      expect(called().filter((call) => call !== "judge.invalid")).toEqual(Array(2 * times).fill("be patient"));
    }
  });

  test.each([
    ["data/greeting.txt", "there\n", "scripted chat/reads", ["hello there", "hello there"]],
    [
      "data/questions.csv",
      'id,question,answer\nparis,"Paris, France",Paris\nrome,Rome,Rome\n',
      "served",
      ["model.invalid"],
    ],
    ["evals/app/src/more.js", "", "shell", [expect.stringContaining("total")]],
  ])("are not reused where %s has changed", async (path, content, selection, calls) => {
    const { write, run, called } = await stored();
    write({ [path]: content });
    await run(`run ${selection}`);
    expect(called()).toEqual(calls);
  });

  test("can be replayed", async () => {
    const { report, called } = await stored();
    for (const name of ["scripted", "served", "shell"]) {
      const { results } = await report(`replay ${name}`, { exit: name === "shell" ? 0 : 1 });
      expect(results).toHaveLength({ scripted: 16, served: 2, shell: 1 }[name]);
      for (const { replayOf, id, verdict } of results)
        expect(recorded.attempts).toContainEqual(expect.objectContaining({ locator: replayOf, id, verdict }));
    }
    expect(new Set(called())).toEqual(new Set(["judge.invalid"]));
  });
});

describe("what the release offered", () => {
  function surface() {
    const copy = project();
    cpSync(join(fixture, "surface"), copy.dir, { recursive: true });
    // `sandbox prune` must find only what this test has made.
    const own = scratch();
    return { ...copy, env: { HOME: own, TMPDIR: own, DOCKER_HOST: `unix://${own}/no-engine` } };
  }

  test("every JSON field is still there", async () => {
    const { run, read } = await stored();
    const fields = await fieldsOfDocuments(run, read, locators);
    for (const [kind, paths] of Object.entries(recorded.fields)) {
      const missing = paths.filter((path) => !fields[kind].includes(path));
      expect.soft(missing, kind).toEqual([]);
    }
  });

  test("a suite that uses every export runs, and type-checks", async () => {
    const { dir, find, read, write, report, env } = surface();
    const text = find("{*,evals/*,experiments/*}.ts").map(read).join("\n");
    const values = Object.values(recorded.exports).flatMap((names) => names.filter((name) => !name.includes(" ")));
    expect(values.filter((name) => !new RegExp(`\\b${name}\\b`).test(text))).toEqual([]);

    const { output, results } = await report("run", env);
    expect(results.length, output).toBe(11);
    expect(find("reports/{*.*,artifacts/*/*/snapshot.json}")).toHaveLength(5);

    const everyName = Object.entries(recorded.exports).map(([entry, names]) => [
      `names/${entry}.ts`,
      `export { ${names.join(", ")} } from "${entry}";`,
    ]);
    const compilerOptions = {
      strict: true,
      noEmit: true,
      module: "preserve",
      target: "es2023",
      allowImportingTsExtensions: true,
      typeRoots: [join(repository, "node_modules/@types")],
      types: ["node"],
      skipLibCheck: true,
    };
    write({
      ...Object.fromEntries(everyName),
      "tsconfig.json": JSON.stringify({ compilerOptions, exclude: ["data"] }),
    });
    mkdirSync(join(dir, "node_modules"), { recursive: true });
    symlinkSync(repository, join(dir, "node_modules/niceeval"));
    const checked = spawnSync(join(repository, "node_modules/.bin/tsc"), ["-p", dir], { encoding: "utf8" });
    expect([checked.stdout, checked.status]).toEqual(["", 0]);
  });

  test("every flag of every command works", { timeout: 300_000 }, async () => {
    const { run, start, json, find, env } = surface();
    const used = [];
    async function works(command, exit = 0) {
      used.push(command);
      const { stdout } = await run(command, { ...env, exit });
      return stdout;
    }
    const limits = "--max-concurrency 2 --timeout 60000 --tag quick --strict";
    const reports = (name) => `--output ci --json ${name}.json --junit ${name}.xml --markdown ${name}.md`;
    const gate = "--min-pass-rate 0.5 --baseline old --margin 99 --require no-worse";

    await works("--help");
    await works("--version");
    await works("list task --tag quick --json");
    await works("doctor old,new");
    await works(`check task --experiment old --runs 2 ${limits}`);
    for (const command of ["run", "exp"]) {
      await works(`${command} old --dry --early-exit`);
      await works(`${command} old task --force --no-early-exit --runs 3 --budget 5 ${limits} ${reports(command)}`);
      await works(`${command} new --force --no-early-exit --runs 3 ${gate}`);
    }
    await works(`replay new task --allow-incomplete ${limits} ${gate} ${reports("replay")}`);
    await works("compare old new --margin 99 --require no-worse --markdown compare.md");
    await works("compare old new --markdown");
    expect(find("{run,exp,replay,compare}.{json,xml,md}")).toHaveLength(10);

    const { locator } = json("run.json").results[0];
    await works(`show ${locator} --eval --execution --timing=full --diff=a`);
    await works("show task --experiment old --run .niceeval --history --json");
    await works("export task --experiment old --run .niceeval --format csv --out rows.csv");
    await works(`export ${locator} --format atif`);
    await works("view task --experiment old --run .niceeval --out site --allow-sensitive-artifacts");
    used.push("view --port 0 --no-open");
    const viewer = start(used.at(-1), env);
    await vi.waitFor(() => expect(viewer.seen.stdout).toContain("http://127.0.0.1:"), 30_000);
    viewer.child.kill();

    await works(`sandbox restore ${locator} --turn s1/t1`);
    expect(await works(`sandbox enter ${locator} --leave-running -- ls`)).toContain("seed");
    expect(await works(`sandbox history ${locator}`)).toContain("s1/t1");
    expect(await works(`sandbox diff ${locator} --window s1/t1 --path a`)).toContain("+1");
    await works(`sandbox stop ${locator}`);

    const shards = [surface(), surface()];
    for (const [index, command] of ["run", "exp"].entries()) {
      used.push(`${command} old --no-early-exit --shard ${index + 1}/2`);
      await shards[index].run(used.at(-1), env);
      await works(`${command} old task/a --force --keep-sandbox=all`);
    }
    await works(`merge ${shards.map(({ dir }) => dir).join(" ")}`);
    await works(`compare ${shards[0].dir}/.niceeval .niceeval --experiment old --json`);
    expect(await works("sandbox list")).toContain("task/a");
    await works("sandbox stop --all");
    await works("sandbox prune --snapshots");
    await works("sandbox test old");
    await works("clean --yes");
    await works("init");

    const unused = Object.entries(recorded.flags).flatMap(([command, flags]) => {
      const lines = used.filter((line) => `${line} `.startsWith(command && `${command} `));
      const words = lines.flatMap((line) => line.replace("--no-open", "--open").split(/[ =]/));
      const own = flags.filter((flag) => !command || !["--help", "--version"].includes(flag));
      return lines.length === 0
        ? [command]
        : own.filter((flag) => !words.includes(flag)).map((flag) => `${command} ${flag}`);
    });
    expect(unused).toEqual([]);
  });
});
