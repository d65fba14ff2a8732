import { readFileSync } from "node:fs";
import { basename, join, relative, resolve, sep } from "node:path";
import { anyTexts, callable, oneOf, positive } from "../../../core/rules.ts";
import type { EvalDef } from "../../../authoring/definitions.ts";
import { withTranslation } from "../../../authoring/translation.ts";
import { UsageError } from "../../../core/errors.ts";
import { projectPath } from "../../../core/location.ts";
import { fieldsOf, parseJson } from "../../../core/wire.ts";
import { checkOptions } from "../../../sandbox/providers/options.ts";
import { compileNow } from "../../compile.ts";
import { keyOf, parseCode, visit } from "../../syntax/tree.ts";
import { dependingOn, isFolder, namesIn, readingApart, requireFolder, unrunnable } from "../folders.ts";
import type { AgentEvalOptions } from "../loaders.ts";
import { readText } from "../text-file.ts";
import { isNeverCopied, type Fixture } from "./files.ts";
import { runOf } from "./run.ts";

const JUDGE_MATCHERS = ["toSatisfyCriterion", "toScoreAtLeast"];

const RULES = {
  scripts: anyTexts,
  validation: oneOf("vitest", "none"),
  timeout: positive,
  setup: callable,
  editPrompt: callable,
};

export function loadFixtures(path: string, options: AgentEvalOptions): Record<string, EvalDef> {
  checkOptions("loadAgentEvalFixtures", options, RULES);
  const root = resolve(path);
  return readingApart(() => {
    requireFolder(root);
    const folders = fixtureFolders(root);
    if (folders.length === 0)
      throw new UsageError(
        `there is no fixture in ${projectPath(root) || "."}`,
        "A fixture is a folder with a PROMPT.md.",
      );
    const nameOf = (folder: string): string => relative(root, folder).replaceAll(sep, "/") || basename(root);
    return Object.fromEntries(folders.map((folder) => [nameOf(folder), evalOf(folder, options)]));
  });
}

/** A folder with a misspelt prompt, or only a test, is among them, so that it is reported and not passed over. */
function fixtureFolders(folder: string): string[] {
  const names = namesIn(folder);
  if (names.includes("PROMPT.md")) return [folder];
  const children = names
    .filter((name) => !name.startsWith(".") && name !== "node_modules")
    .map((name) => join(folder, name));
  const below = children.filter(isFolder).flatMap(fixtureFolders);
  return below.length === 0 && names.some((name) => /^EVAL\.tsx?$/.test(name)) ? [folder] : below;
}

function evalOf(folder: string, options: AgentEvalOptions): EvalDef {
  try {
    const fixture = readFixture(folder, options);
    const usesJudge = fixture.evalFile !== undefined && callsJudge(join(folder, fixture.evalFile));
    // An environment that asks for nothing still says that a sandbox is needed.
    const definition = dependingOn({ ...runOf(fixture, options), environment: {} }, [folder], isNeverCopied);
    return withTranslation(definition, { usesJudge, readsAgentOutput: true });
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return unrunnable({ refusals: [error.message], warnings: [error.message] });
  }
}

function callsJudge(path: string): boolean {
  const text = readFileSync(path, "utf8");
  // Most tests lack the words, and so need not be compiled.
  if (!JUDGE_MATCHERS.some((name) => text.includes(name))) return false;
  const keys = new Set<string | undefined>();
  try {
    const program = parseCode(compileNow(path, text));
    if (program) visit(program, (node) => void keys.add(keyOf(node)));
  } catch {
    // What is wrong with the file is told when its tests run.
  }
  return JUDGE_MATCHERS.some((name) => keys.has(name));
}

function readFixture(folder: string, { validation }: AgentEvalOptions): Fixture {
  const names = namesIn(folder);
  const shown = (name: string): string => projectPath(join(folder, name));
  const evalFile = validation === "none" ? undefined : names.includes("EVAL.tsx") ? "EVAL.tsx" : "EVAL.ts";
  const missing = ["PROMPT.md", "package.json", evalFile].find((name) => name && !names.includes(name));
  if (missing) throw new UsageError(`${shown(missing)} is missing`);
  if (fieldsOf(parseJson(readText(shown("package.json")))).type !== "module")
    throw new UsageError(`${shown("package.json")} must be JSON with "type": "module"`);
  return { folder, evalFile, prompt: readText(shown("PROMPT.md")) };
}
