import { hashValue } from "../../core/hash.ts";
import { sumKnown, type Usage } from "../../core/usage.ts";
import type { AssertionHandle, Check, Evaluation } from "../assertion.ts";
import type { Reply } from "./client.ts";
import {
  closedQuestion,
  factualityQuestion,
  rubricQuestion,
  summaryQuestion,
  type Criterion,
  type Material,
  type Question,
} from "./questions.ts";
import { resolveEndpoint, type Endpoint, type JudgeConfig } from "./settings.ts";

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

export interface AttemptJudgeOptions {
  config: JudgeConfig | undefined;
  signal: AbortSignal;
  price(model: string, usage: Usage): Promise<number | undefined>;
  readFile?(path: string): Promise<string | undefined>;
}

export interface AttemptJudge {
  /** `material` is called at scoring time. */
  on(material: () => Material, record: (check: Check) => AssertionHandle): Judge;
  /** Any question, with the same limit, reuse and accounting. */
  ask(question: Question, model?: string): Promise<Evaluation>;
  costUSD(): number | undefined;
}

export function createAttemptJudge(options: AttemptJudgeOptions): AttemptJudge {
  const replies = new Map<string, Promise<Reply & { costUSD?: number }>>();
  const costs: (number | undefined)[] = [];

  async function pay(endpoint: Endpoint, question: Question): Promise<Reply & { costUSD?: number }> {
    const { askJudge } = await import("./client.ts");
    const reply = await askJudge(endpoint, question, options.signal);
    const costUSD = reply.usage && (reply.usage.costUSD ?? (await options.price(endpoint.model, reply.usage)));
    costs.push(costUSD);
    return { ...reply, costUSD };
  }

  async function ask(question: Question, override?: string): Promise<Evaluation> {
    const endpoint = resolveEndpoint(options.config, override);
    if ("problem" in endpoint) return unavailable(endpoint.code, `${endpoint.problem}. ${endpoint.remedy}`);
    const { model } = endpoint;
    const key = hashValue([model, question.instructions, question.data, question.tool]);
    const earlier = replies.get(key);
    const pending = earlier ?? pay(endpoint, question);
    replies.set(key, pending);
    const reply = await pending;
    // Only the assertion that paid carries the usage, so that sums over assertions are right.
    const spent = earlier ? {} : { usage: reply.usage, costUSD: reply.costUSD };
    if ("problem" in reply)
      return {
        ...unavailable(reply.code, reply.problem),
        ...(spent.usage && { judge: { model, reasoning: "", ...spent } }),
      };
    const { score, ...said } = reply.answer;
    return { score, evidence: question.data.submission, judge: { model, ...said, ...spent } };
  }

  return {
    ask,
    costUSD: () => sumKnown(costs),
    on: (material, record) =>
      judgeWith((name, detail, questionOn, { on, model } = {}) =>
        record({
          name,
          severity: "soft",
          concurrent: true,
          async evaluate() {
            const { task, output } = material();
            const judged = on === undefined ? output : await fileOrText(on, options);
            return { detail, ...(await ask(questionOn({ task, output: judged }), model)) };
          },
        }),
      ),
  };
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

async function fileOrText(on: string, options: AttemptJudgeOptions): Promise<string> {
  const mayBePath = on !== "" && on.length <= LONGEST_PATH && !/[\n\0]/.test(on);
  const content = mayBePath ? await options.readFile?.(on) : undefined;
  return content === undefined ? on : `----- ${on} -----\n${content}`;
}

function unavailable(code: string, problem: string): Evaluation {
  return { code, reason: `${code}: ${problem}`, blame: "judge" };
}
