import { cpSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, repository } from "../support/project.ts";

function withResults() {
  const base = project();
  cpSync(join(repository, "test/fixtures/released/results"), join(base.dir, ".niceeval"), { recursive: true });
  return { ...base, contents: () => base.find("{site,mine}/**").map((path) => [path, base.read(path)]) };
}

test.each(["site", "."])("an export to %s leaves the files that were added to an earlier one", async (out) => {
  const { run, write, read, find } = withResults();
  await run(`view --out ${out}`);
  const mine = ["data/mine.csv", "data/attempts/notes.txt", "data/.DS_Store", "other.js"].map((name) =>
    join(out, name),
  );
  write(Object.fromEntries(mine.map((path) => [path, "mine"])));
  await run(`view --experiment served --out ${out}`);
  expect(mine.map(read)).toEqual(mine.map(() => "mine"));
  expect(find(join(out, "data/attempts/*.js"))).toHaveLength(2);
});

test.each([
  ["app.css", ({ write }) => write({ "site/app.css": "body {}" })],
  [
    "index.html",
    ({ write, read }) => write({ "site/index.html": read("site/index.html").replace("<body>", "<body>Hi") }),
  ],
  ["data/mine.js", ({ write }) => write({ "site/data/mine.js": "mine" })],
  ["data/saved.js", ({ write, read }) => write({ "site/data/saved.js": read("site/data/grid.js") })],
  [
    "data/attempts",
    ({ write, dir }) => {
      write({ "mine/a.js": "mine" });
      rmSync(join(dir, "site/data/attempts"), { recursive: true });
      symlinkSync("../../mine", join(dir, "site/data/attempts"));
    },
  ],
])("with the user's %s in the way, an export changes nothing", async (name, change) => {
  const stored = withResults();
  await stored.run("view --out site");
  change(stored);
  const before = stored.contents();
  const refusal = { code: 2, stderr: expect.stringContaining(`site/${name} exists, and is not from an export`) };
  expect(await stored.run("view qa --out site", { exit: 2 })).toMatchObject(refusal);
  expect(stored.contents()).toEqual(before);
});

test("an export of version 1.0 is replaced too, and only that", async () => {
  const { run, write, read, exists, dir } = withResults();
  write({ "site/app.js": "", "site/app.css": "", "site/data/mine.csv": "mine" });
  write({ "site/data/attempts/@1aaaaaaa.js": 'document.currentScript.payload="{}";\n' });
  cpSync(join(repository, "test/fixtures/released/exported-page.html"), join(dir, "site/index.html"));
  await run("view --out site");
  expect([exists("site/data/attempts/@1aaaaaaa.js"), read("site/data/mine.csv")]).toEqual([false, "mine"]);
});

test("an empty value is refused, except where it means stdout", async () => {
  const { run, find } = withResults();
  const before = find("**");
  const flags = [
    "view --out",
    "export --format csv --out",
    "show --run",
    "run --json",
    "run --junit",
    "run --markdown",
  ];
  for (const words of flags)
    expect((await run([...words.split(" "), ""], { exit: 2 })).stderr, words).toContain("is empty");
  await run("view --out=", { exit: 2 });
  expect(find("**")).toEqual(before);
  expect((await run(["compare", "scripted", "served", "--markdown", ""])).stdout).toContain("served");
});
