import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { pagesIn } from "../../scripts/examples.js";
import { repository } from "../support/project.ts";

const read = (path) => readFileSync(join(repository, path), "utf8");
const proseOf = (page) => read(page).replace(/^```.*?^```$/gms, "");
const pages = pagesIn(repository);

/** As GitHub makes them. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, "")
      .replaceAll(" ", "-"),
  );

function linksOf(page) {
  const targets = [...proseOf(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, target]) => target);
  return targets.map((target) => (target.startsWith("#") ? page + target : join(dirname(page), target)));
}

function isBroken(link) {
  const [path, anchor] = link.split("#");
  return !existsSync(join(repository, path)) || (anchor !== undefined && !anchorsOf(path).includes(anchor));
}

test("every link of the docs leads to a file and a heading", () => {
  expect(["docs/none.md", "docs/cli.md#none", "docs/cli.md#flags-of-run"].map(isBroken)).toEqual([true, true, false]);
  expect(
    pages.flatMap((page) =>
      linksOf(page)
        .filter(isBroken)
        .map((link) => `${page}: ${link}`),
    ),
  ).toEqual([]);
});

test("so does every page that the source names", () => {
  const named = globSync("src/**/*.{ts,tsx}", { cwd: repository }).flatMap(
    (file) => read(file).match(/docs\/[\w/.-]+\.md(#[\w-]+)?/g) ?? [],
  );
  expect(named).toContain("docs/evals.md");
  expect(named.filter(isBroken)).toEqual([]);
});

test("the README lists every page", () => {
  const listed = linksOf("README.md").map((link) => link.split("#")[0]);
  expect(pages.filter((page) => !listed.includes(page))).toEqual(["README.md"]);
});
