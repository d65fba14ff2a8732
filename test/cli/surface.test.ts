// What is pinned here is promised for good. Add to it with care, and never take anything away.
import { spawnSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, repository } from "../support/project.ts";
import { unexportedTypes } from "../support/public-types.ts";

const { exports: entries } = JSON.parse(readFileSync(join(repository, "package.json"), "utf8"));

test("the exports", async () => {
  const sections = [];
  for (const [name, { default: code, types }] of Object.entries(entries).filter(([, entry]) => entry.types)) {
    const values = Object.keys(await import(join(repository, code)));
    const declared = [...readFileSync(join(repository, types), "utf8").matchAll(/export (?:type )?\{([^}]*)\}/g)];
    const names = declared.flatMap(([, list]) => list.split(",").flatMap((item) => /\w+(?=\s*$)/.exec(item) ?? []));
    const lines = [
      ...values.sort(),
      ...names
        .filter((each) => !values.includes(each))
        .sort()
        .map((each) => `type ${each}`),
    ];
    sections.push([join("niceeval", name), ...lines.map((line) => `  ${line}`)].join("\n"));
  }
  await expect(`${sections.join("\n\n")}\n`).toMatchFileSnapshot("../fixtures/surface/exports.txt");
});

test("every type in a public signature is exported", () => {
  const files = Object.values(entries).flatMap(({ types }) => (types ? join(repository, types) : []));
  expect(unexportedTypes(files)).toEqual([]);
  expect(unexportedTypes(files.filter((file) => file.endsWith("reporters.d.ts")))).not.toEqual([]);
});

test("natural code compiles under strict", () => {
  const tsc = spawnSync(join(repository, "node_modules/.bin/tsc"), ["-p", join(repository, "test/fixtures/types")]);
  expect([tsc.status, String(tsc.stdout)]).toEqual([0, ""]);
});

test("the help", async () => {
  const { run } = project();
  async function helpOf(words) {
    const { stdout } = await run([...words, "--help"]);
    const below = [...stdout.matchAll(new RegExp(`^  ${["niceeval", ...words].join(" ")} ([a-z-]+)`, "gm"))];
    const pages = [stdout];
    if (stdout.includes("\nCommands:")) for (const [, word] of below) pages.push(await helpOf([...words, word]));
    return pages.join("\n---\n\n");
  }
  await expect(await helpOf([])).toMatchFileSnapshot("../fixtures/surface/help.txt");
});

test("a project's results, as version 1.0 stored them, open whole, are reused and can be replayed", async () => {
  const stored = project();
  cpSync(join(repository, "test/fixtures/project-1.0"), stored.dir, { recursive: true });
  cpSync(join(stored.dir, "results"), join(stored.dir, ".niceeval"), { recursive: true });

  const shown = await stored.run("show --json");
  expect([JSON.parse(shown.stdout).experiments, shown.stderr]).toMatchObject([
    [{ passed: 2, failed: 2, errored: 2, skipped: 2, costUSD: 1.5 }],
    "",
  ]);
  const { results, report } = await stored.report("run", { exit: 1 });
  expect(report.reused).toBe(8);

  const { locator } = results.find(({ id }) => id === "tasks/passes");
  const evidence = await stored.run(`show ${locator} --eval --execution --diff --timing`);
  for (const text of ["t.sandbox.fileChanged", "ran the script", "+echo hello", "sandbox.create"])
    expect(evidence.stdout).toContain(text);

  const verdicts = (list) => list.map(({ id, attempt, verdict }) => [id, attempt, verdict]);
  expect(verdicts((await stored.report("replay shell", { exit: 1 })).results)).toEqual(verdicts(results));
});
