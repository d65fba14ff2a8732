import type { JudgeQuestion as Question } from "../../core/result.ts";
import type { AssertionHandle, Check } from "../assertion.ts";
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
}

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
  isWholeAttempt?: boolean;
  readFile?(path: string): Promise<string | undefined>;
}

/** Its assertions only put their questions. A `JudgeSession` asks them, once all others have been scored. */
export function judgeOn(subject: Subject, record: (check: Check) => AssertionHandle): Judge {
  return judgeWith((name, detail, questionOn, { on, model } = {}) =>
    record({
      name,
      severity: "soft",
      isOverWholeAttempt: subject.isWholeAttempt,
      async evaluate() {
        const { task, output } = subject.material();
        const judged = on === undefined ? output : await fileOrText(on, subject);
        const question = { ...questionOn({ task, output: judged }), model };
        return { code: "judge-unanswered", reason: "the run ended before the judge had answered", question, detail };
      },
    }),
  );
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
  if (options?.on === undefined || typeof options.on === "string") return options;
  throw new TypeError("a judge's `on` must be text or a path: await it, or use JSON.stringify");
}

function isText(value: unknown): boolean {
  return typeof value === "string" && value.trim() !== "";
}

async function fileOrText(on: string, { readFile }: Subject): Promise<string> {
  const mayBePath = on !== "" && on.length <= LONGEST_PATH && !/[\n\0]/.test(on);
  const content = mayBePath ? await readFile?.(on) : undefined;
  return content === undefined ? on : `----- ${on} -----\n${content}`;
}
