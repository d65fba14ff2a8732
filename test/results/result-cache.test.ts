import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { store, suite } from "./support.ts";
import { project } from "../support/project.ts";

test("a snapshot's cache gives each assertion its own score", async () => {
  const app = project();
  const scored = (score) => ({ name: "q", severity: "soft", outcome: "passed", score });
  const assertions = [
    scored(0.25),
    scored(0),
    { name: "q", severity: "soft", outcome: "unavailable", reason: "no" },
    scored(-3),
    scored(1),
  ];
  const { dir } = store(join(app.dir, ".niceeval"), "x", { a: "P" }, { each: { assertions } });
  await sleep(20);
  await app.run("show");
  expect(existsSync(join(dir, ".cache-3.json"))).toBe(true);
  expect(JSON.parse((await app.run("show --json")).stdout).results[0].assertions).toEqual(assertions);
});

test("a snapshot's cache never hides a change to its results", async () => {
  const app = project();
  const root = join(app.dir, ".niceeval");
  store(root, "x", { older: "F" });
  const { dir } = store(
    root,
    "x",
    suite(5, () => "P"),
  );
  const [cache, file] = [join(dir, ".cache-3.json"), (id) => join(dir, id, "a0/result.json")];
  const edit = (path, from, to) => writeFileSync(path, readFileSync(path, "utf8").replace(from, to));
  const read = async () => {
    await sleep(20);
    const { stdout, stderr } = await app.run("show --json");
    const verdicts = Object.fromEntries(JSON.parse(stdout).results.map(({ id, verdict }) => [id, verdict]));
    return { warnings: stderr.split("\n").slice(0, -1), verdicts };
  };

  const first = await read();
  expect(existsSync(cache)).toBe(true);
  expect(await read()).toEqual(first);
  edit(cache, '"passed"', '"skipped"');
  expect((await read()).verdicts.e0, "the cache is what was read").toBe("skipped");
  writeFileSync(cache, '{"meta":');
  expect(await read()).toEqual(first);

  edit(file("e1"), "passed", "failed");
  expect((await read()).verdicts).toMatchObject({ older: "failed", e0: "passed", e1: "failed" });
  rmSync(file("e2"));
  expect((await read()).verdicts.e2).toBeUndefined();
  writeFileSync(file("e3"), '{"id":');
  for (const { warnings } of [await read(), await read()])
    expect(warnings).toEqual([expect.stringContaining("e3/a0/result.json")]);
});
