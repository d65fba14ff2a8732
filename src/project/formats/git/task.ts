import { join } from "node:path";
import { messageOf } from "../../../core/errors.ts";
import { projectPath } from "../../../core/location.ts";
import { boolean, anyTexts, rule, runSettings, text, texts } from "../../../core/rules.ts";
import { objectOf, problemsIn } from "../../../core/schema.ts";
import { flaw, readText } from "../text-file.ts";

export const TASK_FILE = "task.json";
export const INSTRUCTION_FILE = "instruction.md";

/** How a repository is installed and tested, as the flags of `tasks from-git` say. */
export interface Recipe {
  test: string;
  setup?: string;
  image?: string;
  /** Globs of the files that are tests. Default: the usual names. */
  tests?: string[];
  report?: string;
}

/** What a solution has to achieve. Without results per test, the lists are empty and the exit code decides. */
export interface Goals {
  fix: string[];
  keep: string[];
  /** False where some test failed before the commit and still does. */
  exitsZero: boolean;
}

/** The content of a task's `task.json`. */
export interface Task extends Recipe, Goals {
  /** From the project's root. */
  repository: string;
  commit: string;
  parent: string;
  /** The commit on whose files `setup` runs. It is never later than `parent`, so what it builds gives nothing away. */
  setupCommit: string;
  /** If true, `setup` runs with the lock files and manifests of `commit`, so that what the tests need is installed. */
  changesDependencies?: boolean;
  testTimeoutMs: number;
}

export interface Instruction {
  prompt: string;
  isReviewed: boolean;
}

const commitId = rule("a commit's whole hash", (value) => typeof value === "string" && /^[\da-f]{40,64}$/.test(value));

const REQUIRED = {
  repository: text,
  commit: commitId,
  parent: commitId,
  setupCommit: commitId,
  test: text,
  testTimeoutMs: runSettings.timeoutMs,
  exitsZero: boolean,
  fix: anyTexts,
  keep: anyTexts,
};

const SHAPE = objectOf(
  { ...REQUIRED, setup: text, image: text, tests: texts, report: text, changesDependencies: boolean },
  Object.keys(REQUIRED),
);

export function readTask(folder: string): Task {
  const file = projectPath(join(folder, TASK_FILE));
  const task = parse(file, readText(file));
  assertTask(task, file);
  if (!task.exitsZero && task.fix.length === 0)
    throw flaw(file, undefined, 'nothing is left to do, since "fix" is empty and "exitsZero" is false');
  return task;
}

function parse(file: string, json: string): unknown {
  try {
    return JSON.parse(json);
  } catch (error) {
    throw flaw(file, undefined, `this is not JSON: ${messageOf(error)}`);
  }
}

function assertTask(value: unknown, file: string): asserts value is Task {
  const [problem] = problemsIn(value, SHAPE);
  if (!problem) return;
  const name = problem.path.length > 0 ? `"${problem.path.join(".")}"` : "its content";
  throw flaw(
    file,
    undefined,
    "expected" in problem ? `${name} must be ${problem.expected}` : `${name} is not a known key`,
  );
}

const MARK = /<!--\s*unreviewed\b.*?-->/is;

export function unreviewed(message: string): string {
  return `<!-- UNREVIEWED. This is the commit's message, and the agent will get it as its instruction.
Take out what gives the answer away, and add any name or wording that the hidden tests need. Then delete this comment. -->

${message}
`;
}

export function readInstruction(folder: string): Instruction {
  const file = projectPath(join(folder, INSTRUCTION_FILE));
  const written = readText(file);
  const prompt = written.replace(MARK, "").trim();
  if (prompt === "") throw flaw(file, undefined, "it is empty", "Write there what the agent is to do.");
  return { prompt, isReviewed: !MARK.test(written) };
}
