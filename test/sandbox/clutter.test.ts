import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { originOf } from "../../src/authoring/origin.ts";
import { isClutter } from "../../src/core/files.ts";
import { loadAgentEvalFixtures, loadHarborTasks } from "../../src/entries/loaders.ts";
import { contextEntries, contextHash } from "../../src/sandbox/providers/docker/context.ts";
import { project, repository } from "../support/project.ts";
import { sandboxed, suite } from "../support/suites.ts";

const CLUTTER = [
  ".DS_Store",
  "._compose.yaml",
  "Thumbs.db",
  "Desktop.ini",
  ".a.ts.swp",
  ".a.swo",
  "a.ts~",
  "#a#",
  ".#a",
];
const clutterIn = (...folders) =>
  Object.fromEntries(folders.flatMap((folder) => [...CLUTTER, "__MACOSX/a"].map((name) => [join(folder, name), "\0"])));

test("files that people make are no clutter", () => {
  const names = [".env", ".gitignore", "_a", "a.swp", ".movie.swf", "a.bak", "a.orig", "~", "a~b", "#a", "thumbs.dbx"];
  expect(names.filter(isClutter)).toEqual([]);
});

test("uploadDirectory leaves clutter out", async () => {
  const body =
    'await t.sandbox.uploadDirectory("fx"); log((await t.sandbox.runShell("find . -type f | sort | xargs")).stdout.trim());';
  const files = { "evals/fx/.env.example": "", "evals/fx/src/a.ts": "", ...clutterIn("evals/fx", "evals/fx/src") };
  const { run, logged } = suite({ a: body }, sandboxed(), files);
  await run("run");
  expect(logged()).toEqual(["./.env.example ./src/a.ts"]);
});

test("tasks and build contexts have the hashes of the release, with clutter or without", async () => {
  const { dir, write } = project();
  cpSync(join(repository, "test/fixtures/released/surface/data"), dir, { recursive: true });
  const context = join(dir, "harbor/hello/environment");
  write({ "harbor/hello/environment/a.txt": "a" });
  const dockerfile = { path: join(context, "Dockerfile"), context };
  async function hashes() {
    const tasks = [await loadHarborTasks(join(dir, "harbor")), await loadAgentEvalFixtures(join(dir, "agent-eval"))];
    return [...tasks.flatMap(({ hello }) => Object.values(originOf(hello).parts)), contextHash(dockerfile)];
  }
  const released = [
    "080668fb6597375d",
    "4ffac54c412fda2d",
    "beeadda989dded6c",
    "2c10680f1875c496",
    "e0b656e9097e555982231d95677f2a43",
  ];
  expect(await hashes()).toEqual(released);
  write(clutterIn("harbor", "harbor/hello", "harbor/hello/tests", "harbor/hello/environment", "agent-eval/hello"));
  expect(await hashes()).toEqual(released);
  expect([...contextEntries(dockerfile)].map(({ path }) => path)).toEqual(["Dockerfile", "a.txt"]);
});
