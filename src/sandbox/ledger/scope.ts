import type { DiffOptions } from "../../core/changes.ts";
import { ancestorsOf } from "../names.ts";
import { quote } from "../shell.ts";

/** Folders of these names are excluded at any depth. */
const EXCLUDED_NAMES = [
  ".git",
  "node_modules",
  ".next",
  "dist",
  "build",
  ".turbo",
  ".niceeval",
  "__niceeval__",
  "coverage",
  ".cache",
  ".pnpm-store",
  ".npm",
  ".yarn",
  "*venv*",
  "__pycache__",
];

const EXCLUDED_NAME = new RegExp(`(^|/)(${EXCLUDED_NAMES.map((name) => wildcards(name, "[^/]*")).join("|")})$`);

/** Which part of the workspace is tracked. */
export interface Scope {
  /** A test for `find`: true for a folder in which nothing is tracked. */
  prunes: string;
  /** For a file that is not tracked, the excluded folder that it lies in, or else the ignored file itself. */
  excludedAs(path: string): string | undefined;
}

export function scopeOf(options: DiffOptions): Scope {
  const [include, ignore] = [(options.include ?? []).map(normalize), (options.ignore ?? []).map(normalize)];
  const [isIncluded, isIgnored] = [matcher(include), matcher(ignore)];
  const excluded = [...EXCLUDED_NAMES.map((name) => `-name ${quote(name)}`), ...ignore.map(pathTest)];
  const mayHoldIncluded = include.flatMap((pathspec) => {
    const literal = pathspec.replace(/[*?[\\].*/s, "");
    return [`${literal}*`, ...ancestorsOf(literal)].map((pattern) => `! ${pathTest(pattern)}`);
  });
  return {
    prunes: `-type d \\( ${excluded.join(" -o ")} \\) ${mayHoldIncluded.join(" ")}`,
    excludedAs(path) {
      // With neither option, `find` has already left out all that is excluded.
      if (include.length + ignore.length === 0) return undefined;
      const folders = ancestorsOf(path);
      if ([...folders, path].some(isIncluded)) return undefined;
      const folder = folders.find((above) => EXCLUDED_NAME.test(above) || isIgnored(above));
      return folder ?? (isIgnored(path) ? path : undefined);
    },
  };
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
