import picomatch from "picomatch";
import { memoized } from "../../core/collections.ts";
import { selects } from "../../core/ids.ts";
import { configFile, evalFiles } from "../../project/discover.ts";
import type { Dependencies } from "../protocol.ts";

const matcherOf = memoized((pattern: string) =>
  picomatch.scan(pattern).isGlob ? picomatch(pattern.replace(/^\.\//, ""), { dot: true }) : undefined,
);

/** A name such as `[id].ts` looks like a glob, so each is also tried as it stands. */
const covers = (pattern: string, path: string): boolean =>
  pattern === "." || selects(pattern.replace(/^\.\//, ""), path) || matcherOf(pattern)?.(path) === true;

/** What the runs so far have shown of which files affect which evals. */
export class DependencyMap {
  readonly #evals = new Map<string, string[]>();
  #shared: string[] = [];

  learn({ evals, shared }: Dependencies): void {
    for (const [file, paths] of Object.entries(evals)) this.#evals.set(file, paths);
    this.#shared = [...new Set([...this.#shared, ...shared])];
  }

  /** The files and folders to watch. */
  get roots(): string[] {
    const all = new Set([
      configFile(),
      ".env",
      "evals",
      "experiments",
      ...this.#shared,
      ...[...this.#evals.values()].flat(),
    ]);
    const roots = [...all].flatMap((pattern) => {
      const { isGlob, base } = picomatch.scan(pattern);
      return isGlob ? base || "." : pattern;
    });
    return [...new Set(roots)].filter((path) => !/^(evals|experiments)\//.test(path));
  }

  /** The eval files that these changes affect, or `"all"`. */
  affectedBy(changed: readonly string[]): string[] | "all" {
    const touches = (patterns: string[]): boolean =>
      changed.some((path) => patterns.some((each) => covers(each, path)));
    const isNewExperiment = changed.some((path) => /^experiments\/.*\.ts$/.test(path));
    if (isNewExperiment || touches([configFile(), ".env", ...this.#shared])) return "all";
    return evalFiles().filter((file) => changed.includes(file) || touches(this.#evals.get(file) ?? []));
  }
}
