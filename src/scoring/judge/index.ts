import type { TurnRecord } from "../../core/evidence.ts";
import { isRecord } from "../../core/json.ts";
import type { JudgeQuestion as Question } from "../../core/result.ts";
import { anyText, oneOf, rule } from "../../core/rules.ts";
import { firstWrong, objectOf } from "../../core/schema.ts";
import type { AssertionHandle, Check } from "../assertion.ts";
import { gapIn, type Scope } from "../scope.ts";
import {
  closedQuestion,
  factualityQuestion,
  rubricQuestion,
  summaryQuestion,
  type Criterion,
  type Material,
} from "./questions.ts";

export { judgeIdentity, preflightJudge, type JudgeConfig } from "./settings.ts";

const LONGEST_PATH = 512;

export interface JudgeOptions {
  /** What to judge in place of the conversation: the path of a file in the sandbox, or else the text itself. */
  on?: string;
  model?: string;
  /** Also shows the judge the tool calls with their results, or the agent's changes to files. */
  include?: readonly Extra[];
  /** Your guidance, such as what counts as polite. */
  instructions?: string;
}

type Extra = "tools" | "diff";

const OPTIONS = objectOf({
  on: rule("text or a path: await it, or use JSON.stringify", anyText.accepts),
  model: anyText,
  include: rule(
    'a list of "tools" or "diff"',
    (value) => Array.isArray(value) && value.every(oneOf("tools", "diff").accepts),
  ),
  instructions: anyText,
});

const EXTRA_NOTES: Record<Extra, string> = {
  tools: "`tools` holds the tool calls that the agent made, in order, with their results.",
  diff: "`diff` holds the changes that the agent made to files.",
};

/** Each assertion is soft and has no threshold, until `.gate()` or `.atLeast()` gives it one. */
export interface Judge {
  autoevals: {
    /** 1 for yes, 0 for no. */
    closedQA(question: string, options?: JudgeOptions): AssertionHandle;
    /** 1 for the same facts, 0.6 for more, 0.4 for fewer, 0 for a contradiction. */
    factuality(expected: string, options?: JudgeOptions): AssertionHandle;
    /** 1 for a faithful summary, otherwise 0. */
    summarizes(source: string, options?: JudgeOptions): AssertionHandle;
  };
  /** The weighted mean of a score from 0 to 1 for each criterion. */
  rubric(criteria: readonly (string | Criterion)[], options?: JudgeOptions): AssertionHandle;
}

export interface Subject {
  /** Called at scoring time. */
  material(): Material;
  /** The turns that it is about. */
  scope(): Scope & { turns: readonly TurnRecord[] };
  /** Throws if the agent has no files. */
  requireSandbox(): void;
  isWholeAttempt?: boolean;
  readFile?(path: string): Promise<string | undefined>;
}

/** Its assertions only put their questions. A `JudgeSession` asks them, once all others have been scored. */
export function judgeOn(subject: Subject, record: (check: Check) => AssertionHandle): Judge {
  return judgeWith((name, detail, questionOn, { on, model, include = [], instructions } = {}) => {
    if (include.includes("diff")) subject.requireSandbox();
    return record({
      name,
      severity: "soft",
      isOverWholeAttempt: subject.isWholeAttempt,
      async evaluate() {
        // A judge would take a partial list of calls for the complete one.
        const gap = include.includes("tools") && gapIn("actions", subject.scope());
        if (gap) return gap;
        const { task, output } = subject.material();
        const plain = questionOn({ task, output: on === undefined ? output : await fileOrText(on, subject) });
        const question = { ...guided(await withExtras(plain, include, subject), instructions), model };
        return { code: "judge-unanswered", reason: "the run ended before the judge had answered", question, detail };
      },
    });
  });
}

async function withExtras(question: Question, include: readonly Extra[], subject: Subject): Promise<Question> {
  if (include.length === 0) return question;
  const { toolsText, diffText } = await import("./extras.ts");
  const extras = include.map((extra) => [extra, (extra === "tools" ? toolsText : diffText)(subject.scope().turns)]);
  const notes = [...new Set(include)].map((extra) => EXTRA_NOTES[extra]).join(" ");
  return {
    ...question,
    instructions: `${notes} Count that as part of the submission.\n\n${question.instructions}`,
    data: { ...question.data, ...Object.fromEntries(extras) },
  };
}

function guided(question: Question, guidance: string | undefined): Question {
  if (!guidance?.trim()) return question;
  return { ...question, instructions: `${question.instructions}\n\nFollow this guidance as you decide:\n${guidance}` };
}

type Assert = (
  name: string,
  detail: string | undefined,
  questionOn: (material: Material) => Question,
  options?: JudgeOptions,
) => AssertionHandle;

function judgeWith(assert: Assert): Judge {
  const method =
    (name: string, make: (text: string, material: Material) => Question) => (text: string, options?: JudgeOptions) => {
      if (!isText(text)) throw new TypeError(`judge.autoevals.${name}() needs text as its first argument`);
      const detail = name === "closedQA" ? text : undefined;
      return assert(`judge:autoevals:${name}`, detail, (material) => make(text, material), checked(options));
    };
  return {
    autoevals: {
      closedQA: method("closedQA", closedQuestion),
      factuality: method("factuality", factualityQuestion),
      summarizes: method("summarizes", summaryQuestion),
    },
    rubric(criteria, options) {
      const weighted = weigh(criteria);
      return assert("judge:rubric", undefined, (material) => rubricQuestion(weighted, material), checked(options));
    },
  };
}

function weigh(criteria: readonly (string | Criterion)[]): Required<Criterion>[] {
  const weighted = (Array.isArray(criteria) ? criteria : []).map((each: string | Criterion) =>
    typeof each === "string" ? { criterion: each, weight: 1 } : { ...each, weight: each.weight ?? 1 },
  );
  const isValid = ({ criterion, weight }: Required<Criterion>): boolean =>
    isText(criterion) && Number.isFinite(weight) && weight > 0;
  if (weighted.length > 0 && weighted.every(isValid)) return weighted;
  throw new TypeError('judge.rubric() needs a list such as ["Is polite", { criterion: "Is right", weight: 2 }]');
}

function checked(options: JudgeOptions | undefined): JudgeOptions | undefined {
  const wrong = isRecord(options) ? firstWrong({ ...options }, OPTIONS) : undefined;
  if (wrong) throw new TypeError(`a judge's \`${wrong.path[0]}\` must be ${wrong.expected}`);
  return options;
}

function isText(value: unknown): boolean {
  return typeof value === "string" && value.trim() !== "";
}

async function fileOrText(on: string, { readFile }: Subject): Promise<string> {
  const mayBePath = on !== "" && on.length <= LONGEST_PATH && !/[\n\0]/.test(on);
  const content = mayBePath ? await readFile?.(on) : undefined;
  return content === undefined ? on : `----- ${on} -----\n${content}`;
}
