import type { DiffOptions } from "../../core/changes.ts";
import { memoized } from "../../core/collections.ts";
import { ancestorsOf } from "../names.ts";
import { quote } from "../shell.ts";

/** Folders of these names are excluded at any depth. */
const TOOL_NAMES = [
  ".git",
  "node_modules",
  ".next",
  ".turbo",
  ".niceeval",
  "__niceeval__",
  ".cache",
  ".pnpm-store",
  ".npm",
  ".yarn",
  ".venv",
  "__pycache__",
];

/** These are excluded too, but not below a folder named `src`, where they hold source. */
const OUTPUT_NAMES = ["dist", "build", "coverage", "*venv*"];

const [TOOL_NAME, OUTPUT_NAME] = [namePattern(TOOL_NAMES), namePattern(OUTPUT_NAMES)];
const BELOW_SRC = /(^|\/)src\//;

/** Which part of the workspace is tracked. */
export interface Scope {
  /** A test for `find`: true for a folder in which nothing is tracked. */
  prunes: string;
  /** For a file that is not tracked, the excluded folder that it lies in, or else the ignored file itself. */
  excludedAs(path: string): string | undefined;
  /** Whether a tracked file enters the workspace's hash. Stored hashes leave out `src/build` too, and must still match. */
  isHashed(path: string): boolean;
}

/** A test for `find`: true for one of these names, unless it is below `src`. */
export function outputTest(names: readonly string[]): string {
  return `\\( ${names.map(nameTest).join(" -o ")} \\) ! -path '*/src/*'`;
}

export function scopeOf(options: DiffOptions): Scope {
  const [include, ignore] = [(options.include ?? []).map(normalize), (options.ignore ?? []).map(normalize)];
  const [isIncluded, isIgnored] = [matcher(include), matcher(ignore)];
  const excluded = [...TOOL_NAMES.map(nameTest), outputTest(OUTPUT_NAMES), ...ignore.map(pathTest)];
  const mayHoldIncluded = include.flatMap((pathspec) => {
    const literal = pathspec.replace(/[*?[\\].*/s, "");
    return [`${literal}*`, ...ancestorsOf(literal)].map((pattern) => `! ${pathTest(pattern)}`);
  });
  const isInOutput = memoized((folder: string) => folder.split("/").some((name) => OUTPUT_NAME.test(name)));
  return {
    prunes: `-type d \\( ${excluded.join(" -o ")} \\) ${mayHoldIncluded.join(" ")}`,
    excludedAs(path) {
      // With neither option, `find` has already left out all that is excluded.
      if (include.length + ignore.length === 0) return undefined;
      const folders = ancestorsOf(path);
      if ([...folders, path].some(isIncluded)) return undefined;
      const folder = folders.find((above) => isExcludedByName(above) || isIgnored(above));
      return folder ?? (isIgnored(path) ? path : undefined);
    },
    isHashed: (path) =>
      !isInOutput(path.slice(0, path.lastIndexOf("/") + 1)) || [...ancestorsOf(path), path].some(isIncluded),
  };
}

function isExcludedByName(folder: string): boolean {
  return TOOL_NAME.test(folder) || (OUTPUT_NAME.test(folder) && !BELOW_SRC.test(folder));
}

function namePattern(names: string[]): RegExp {
  return new RegExp(`(^|/)(${names.map((name) => wildcards(name, "[^/]*")).join("|")})$`);
}

function nameTest(name: string): string {
  return `-name ${quote(name)}`;
}

function normalize(pathspec: string): string {
  return pathspec.replace(/^(:\(glob\)|:\/|\.?\/)+|\/+$/g, "").replace(/^\.$/, "*");
}

function pathTest(pattern: string): string {
  return `-path ${quote(`./${pattern}`)}`;
}

/** As in git, a pathspec starts at the workspace's root, and its `*` also matches `/`. */
function matcher(pathspecs: string[]): (path: string) => boolean {
  const patterns = pathspecs.map((pathspec) => new RegExp(`^${wildcards(pathspec, ".*")}$`, "s"));
  return (path) => pathspecs.includes(path) || patterns.some((pattern) => pattern.test(path));
}

function wildcards(pattern: string, star: string): string {
  return pattern.replace(/\*\*\/|\*+|\[!?[^\]\\]+\]|\\?[^\w/]/gs, (token) => {
    if (token === "**/") return "(.*/)?";
    if (token.startsWith("*")) return star;
    if (token === "?") return ".";
    return token.length > 2 ? token.replace(/^\[!/, "[^") : `\\${token.slice(-1)}`;
  });
}
