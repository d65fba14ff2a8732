// Follows docs/tutorial.md, and the manual's example of `run`, with the files that they show.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { project, repository } from "../support/project.ts";

const example = join(repository, "examples/support-bot");
const page = (name) => readFileSync(join(repository, "docs", name), "utf8");
const filesIn = (text) =>
  Object.fromEntries([...text.matchAll(/```ts\n\/\/ (\S+)\n(.*?)```/gs)].map(([, path, code]) => [path, code]));

test("the tutorial shows the example's own files", () => {
  const files = Object.entries(filesIn(page("tutorial.md")));
  expect(files).toHaveLength(3);
  for (const [path, code] of files) expect(code).toBe(readFileSync(join(example, path), "utf8"));
});

test("the tutorial works as written", async () => {
  const commands = [...page("tutorial.md").matchAll(/^npx niceeval (.*)$/gm)].map(([, words]) => words);
  const [init, first, watch, show, debug, again, gate] = commands;
  const app = project({ "niceeval.config.ts": undefined });
  await app.run(init);
  for (const file of ["evals/hello.eval.ts", "experiments/echo.ts"]) rmSync(join(app.dir, file));
  cpSync(join(example, "app"), join(app.dir, "app"), { recursive: true });
  app.write(filesIn(page("tutorial.md")));
  const sound = app.read("app/model.js");
  const [, shown] = /```text\n(.*?)```/s.exec(page("tutorial.md"));
  expect((await app.run(`${first} --output human`)).stdout).toContain(shown);

  const { seen, child, done } = app.start(watch);
  await vi.waitFor(() => expect(seen.output).toMatch(/passed=2[^]*watching/), 60_000);
  app.write({ "app/model.js": sound.replace("= 30", "= 60") });
  await vi.waitFor(() => expect(seen.output).toMatch(/app\/model.js changed[^]*passed=1 failed=1[^]*watching/), 60_000);
  child.stdin.write("q\n");
  await done;

  const [locator] = /@\w{8}/.exec(seen.stdout);
  expect((await app.run(show.replace(/@\w+/, locator))).stdout).toMatch(/find_order[^]*45[^]*refund/);
  // Stopping at a breakpoint has a test of its own.
  expect((await app.report(debug.replace("--inspect-brk", "--inspect=0"), { exit: 1 })).results).toMatchObject([
    { id: "too-late" },
  ]);
  app.write({ "app/model.js": sound });
  expect((await app.report(again)).report).toMatchObject({ exitCode: 0, reused: 2 });
  await app.run(gate);
  expect(app.exists("junit.xml")).toBe(true);

  app.write(filesIn(page("daily-loop.md")));
  mkdirSync(join(app.dir, "node_modules"));
  symlinkSync(repository, join(app.dir, "node_modules/niceeval"));
  symlinkSync(join(repository, "node_modules/vitest"), join(app.dir, "node_modules/vitest"));
  const vitest = spawnSync(process.execPath, ["node_modules/vitest/vitest.mjs", "run"], {
    cwd: app.dir,
    env: { PATH: process.env.PATH },
    encoding: "utf8",
  });
  expect([vitest.status, vitest.stdout]).toEqual([0, expect.stringContaining("1 passed")]);
});
