import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { ownerOf } from "../../src/sandbox/owner.ts";
import { store } from "../results/support.ts";
import { cli, project } from "../support/project.ts";

test("labels wait for a writer that is alive, and all are saved once it has been killed", async () => {
  const { dir, exists, read } = project();
  const question = { instructions: "Polite?", data: { output: "Hello" }, choices: { Y: 1, N: 0 } };
  const assertions = [{ name: "polite", severity: "gate", outcome: "passed", score: 1, question }];
  const { stored } = store(join(dir, ".niceeval"), "x", { a: "P", b: "P", c: "P" }, { each: { assertions } });
  const writer = spawn("sleep", ["120"]);
  onTestFinished(() => void writer.kill());
  writeFileSync(join(dir, `.claim-${ownerOf(writer.pid)}`), JSON.stringify({ pid: writer.pid }));

  const exits = stored.map(({ locator }) =>
    once(spawn(process.execPath, [cli, "label", locator, "1", "pass"], { cwd: dir, env: {} }), "exit"),
  );
  await sleep(1500);
  expect(exists("niceeval.labels.jsonl")).toBe(false);
  writer.kill("SIGKILL");

  expect((await Promise.all(exits)).map(([code]) => code)).toEqual([0, 0, 0]);
  expect(read("niceeval.labels.jsonl").trim().split("\n")).toHaveLength(3);
  expect(readdirSync(dir).filter((name) => name.startsWith(".claim-"))).toEqual([]);
});
