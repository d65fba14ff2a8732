import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The README and every page of the docs, from the root. */
export function pagesIn(root) {
  const docs = readdirSync(join(root, "docs"), { recursive: true, encoding: "utf8" }).filter((name) =>
    name.endsWith(".md"),
  );
  return ["README.md", ...docs.sort().map((name) => `docs/${name}`)];
}

/** A page's fenced blocks. One whose first line is a comment such as `// evals/a.eval.ts` has that as its `path`. */
export function blocksOf(root, page) {
  const blocks = [...readFileSync(join(root, page), "utf8").matchAll(/^```(\w*)\n(.*?)^```$/gms)];
  return blocks.map(([, language, code], index) => {
    return { page, index, language, code, path: /^\/\/ (\S+\.(?:ts|mjs))\n/.exec(code)?.[1] };
  });
}

/** The TypeScript blocks of all pages. `file` is a name for each that no other has. */
export function examplesIn(root) {
  return pagesIn(root).flatMap((page) =>
    blocksOf(root, page)
      .filter(({ language }) => language === "ts")
      .map((example, at, all) => {
        const { path, index } = example;
        const isOwn = path?.endsWith(".ts") && all.findIndex((other) => other.path === path) === at;
        return { ...example, file: join(page.replace(/\.md$/, ""), isOwn ? path : `${index}.ts`) };
      }),
  );
}
