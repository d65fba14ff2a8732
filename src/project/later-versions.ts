// What to write here for the spellings of niceeval 0.7 and later, whose docs a user may be following.
import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { messageOf } from "../core/errors.ts";
import { plural } from "../core/text.ts";
import { compileNow } from "./compile.ts";
import { filesNamedEval } from "./discover.ts";
import type { DefinitionKind } from "./syntax/settings.ts";
import { nameOf, parseCode } from "./syntax/tree.ts";

const REPORTS = 'Use `niceeval show`, `view` and `export`, or read the results with "niceeval/results".';

const KEYS: Record<DefinitionKind, Record<string, string>> = {
  config: { report: REPORTS, theme: "The viewer has a light and a dark theme of its own." },
  eval: { sandbox: 'Here, use "environment" for its image and "setup" for its commands.' },
  experiment: {
    attempts: 'Here it is called "runs".',
    sandboxReuse:
      "Here each attempt gets a fresh sandbox. Put slow steps in the sandbox's .prepare(), which is cached.",
    setup: 'Here, use "services", or "globalSetup" in the config.',
    teardown: 'Here, return a clean-up from "globalSetup" in the config.',
    judge: 'Here, set "judge" in the config or in an eval.',
  },
};

/** Each key lists the exports that the advice is for, with spaces between them. */
const EXPORTS: Record<string, string> = {
  defineScoreEval: "Use defineEval, with t.metric() for points.",
  defineEvalGroup: "Export an object of evals from one file. Each attempt still gets its own sandbox.",
  definePlugin: 'Use the sandbox\'s .setup() hooks, or "globalSetup" in the config.',
  EvalFatalError: "Throw any error to end the attempt, or ExperimentFatalError to stop the experiment.",
  sandboxLayer: 'Use the eval\'s "environment" for its image and "setup" for its commands.',
  dockerImageSandbox: "Use dockerSandbox({ image }).",
  dockerfileSandbox: "Use dockerSandbox({ dockerfile, buildArgs }).",
  dockerComposeSandbox: "Use dockerSandbox({ compose, service }).",
  "command shell checkout": "Write a hook, such as (sandbox) => sandbox.runShell(script).",
  "pattern includesUrl hasSections": "Use includes() with a RegExp.",
  "and or not": "Use one check for each matcher, excludes(), or satisfies().",
  "defineValueMatch defineScoreMatch": "Use makeAssertion().",
  eventMatch: "Use t.event() or t.eventsSatisfy().",
};

const ENTRIES: Record<string, string> = {
  "report/built-in": REPORTS,
  analysis: REPORTS,
  record: 'Use "niceeval/results".',
};

const own = (table: Record<string, string>, key: string): string | undefined =>
  Object.hasOwn(table, key) ? table[key] : undefined;

/** Undefined unless a later version's definitions of this kind have the key. */
export function laterKeyAdvice(kind: DefinitionKind, key: string): string | undefined {
  const advice = own(KEYS[kind], key);
  return advice && `It belongs to a later version of niceeval. ${advice}`;
}

/** Undefined unless the error is about an import that another version has. Node names the import only in its message. */
export function missingImportAdvice(error: unknown): string | undefined {
  const message = messageOf(error);
  const name = /module 'niceeval(?:\/[^']*)?' does not provide an export named '(\w+)'/.exec(message)?.[1];
  const [, entry, owner = ""] =
    /subpath '\.\/([^']+)' is not defined by "exports" in (.*?)package\.json/.exec(message) ?? [];
  const isOurs = entry !== undefined && import.meta.filename.startsWith(owner);
  if (isOurs && /^report(\/react.*)?$/.test(entry)) return `This niceeval has no "niceeval/${entry}". ${REPORTS}`;
  const advice = isOurs
    ? own(ENTRIES, entry)
    : Object.entries(EXPORTS).find(([names]) => name && names.split(" ").includes(name))?.[1];
  const what = name ?? `"niceeval/${entry}"`;
  return advice && `Only later versions of niceeval have ${what}, and this one follows 0.6. ${advice}`;
}

/** Later versions take `evals/a/b/eval.ts` for the eval `a/b`. Here it would be skipped without a word. */
export function skippedEvalsWarning(isImported: (file: string) => boolean): string | undefined {
  const [first, ...others] = filesNamedEval().filter((file) => !isImported(file) && mayBeEval(file));
  if (!first) return undefined;
  const folder = posix.dirname(first);
  const renamed = `${folder === "evals" ? "evals/NAME" : folder}.${posix.basename(first)}`;
  const more =
    others.length > 0 ? ` The same goes for ${plural(others.length, "more file")}, such as ${others[0]}.` : "";
  return (
    `${first} is not run: only later versions of niceeval take that name for an eval. ` +
    `Rename it to ${renamed}, and adjust the relative paths in it.${more}`
  );
}

/** A project that an eval uploads may have an eval.ts of its own, which seldom has a default export. */
function mayBeEval(file: string): boolean {
  try {
    const { body = [] } = parseCode(compileNow(file, readFileSync(file, "utf8"))) ?? {};
    // The compiler turns `export default x` into `export { x as default }`.
    const names = body.flatMap((node) => (node.type === "ExportNamedDeclaration" ? node.specifiers : []));
    return names.some(({ exported }) => nameOf(exported) === "default");
  } catch {
    return false;
  }
}
