import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/**
 * The whole modules among the TypeScript blocks of the README and the docs: those that import something.
 * One whose first line is a comment such as `// evals/a.eval.ts` has that as its `path`.
 */
export function examplesIn(root) {
  const docs = readdirSync(join(root, "docs")).filter((name) => name.endsWith(".md"));
  return ["README.md", ...docs.map((name) => `docs/${name}`)].flatMap((page) =>
    [...readFileSync(join(root, page), "utf8").matchAll(/^```ts\n(.*?)^```$/gms)]
      .map(([, code], index) => ({ page, index, code, path: /^\/\/ (\S+\.ts)\n/.exec(code)?.[1] }))
      .filter(({ code }) => /^import /m.test(code)),
  );
}
