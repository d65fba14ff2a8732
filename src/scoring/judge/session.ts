import * as Effect from "effect/Effect";
import * as Semaphore from "effect/Semaphore";
import { groupBy } from "../../core/collections.ts";
import { elapsed } from "../../core/deadline.ts";
import { hashValue } from "../../core/hash.ts";
import type { AssertionResult, JudgeQuestion } from "../../core/result.ts";
import { sumKnown, type Usage } from "../../core/usage.ts";
import type { Evaluation } from "../assertion.ts";
import { resultOf } from "../evaluate.ts";
import type { Reply } from "./client.ts";
import { resolveEndpoint, type Endpoint, type JudgeConfig } from "./settings.ts";

/** For all attempts together. */
const callsAtOnce = Semaphore.makeUnsafe(8);

export interface JudgeTerms {
  config: JudgeConfig | undefined;
  /** For each question, its wait for a turn included. */
  timeoutMs: number;
  price(model: string, usage: Usage): Promise<number | undefined>;
}

export const isOpenQuestion = ({ question, outcome }: AssertionResult): boolean =>
  question !== undefined && outcome === "unavailable";

/** One attempt's dealings with its judge. A judge that fails makes an answer unavailable, and never throws. */
export class JudgeSession {
  /** What it has spent so far. */
  costUSD: number | undefined;
  readonly #terms: JudgeTerms;
  readonly #answers = new Map<string, Evaluation>();

  constructor(terms: JudgeTerms) {
    this.#terms = terms;
  }

  /** The assertions, with new answers to the questions of the chosen ones. */
  answer(assertions: readonly AssertionResult[], isChosen = isOpenQuestion): Effect.Effect<AssertionResult[]> {
    const answered = [...assertions];
    const chosen = assertions.flatMap((assertion, at) =>
      assertion.question && isChosen(assertion) ? [{ assertion, at, question: assertion.question }] : [],
    );
    const askFor = ({ assertion, at, question }: (typeof chosen)[number]): Effect.Effect<unknown> =>
      Effect.map(this.ask(question), (evaluation) => {
        answered[at] = resultOf(assertion, { ...evaluation, question, detail: assertion.detail });
      });
    // Equal questions go one after another, so that only the first is paid for.
    const alike = groupBy(chosen, ({ question }) => hashValue(question)).values();
    const asking = Effect.forEach(alike, (group) => Effect.forEach(group, askFor), { concurrency: "unbounded" });
    return Effect.as(asking, answered);
  }

  ask(question: JudgeQuestion): Effect.Effect<Evaluation> {
    return Effect.suspend(() => {
      const key = hashValue(question);
      const earlier = this.#answers.get(key);
      if (earlier) return Effect.succeed(earlier);
      return Effect.map(this.#askAnew(question), (evaluation) => {
        // Only the assertion that paid carries the usage, so that sums over assertions are right.
        const judge = evaluation.judge && { ...evaluation.judge, usage: undefined, costUSD: undefined };
        this.#answers.set(key, { ...evaluation, judge });
        return evaluation;
      });
    });
  }

  #askAnew(question: JudgeQuestion): Effect.Effect<Evaluation> {
    const { config, timeoutMs } = this.#terms;
    const endpoint = resolveEndpoint(config, question.model);
    if ("problem" in endpoint)
      return Effect.succeed(unavailable(endpoint.code, `${endpoint.problem}. ${endpoint.remedy}`));
    return Effect.raceFirst(
      callsAtOnce.withPermit(Effect.promise((signal) => this.#call(endpoint, question, signal))),
      Effect.as(elapsed(timeoutMs), unavailable("judge-timeout", `the judge gave no answer within ${timeoutMs} ms`)),
    );
  }

  async #call(endpoint: Endpoint, question: JudgeQuestion, signal: AbortSignal): Promise<Evaluation> {
    const reply: Reply = await (await import("./client.ts")).askJudge(endpoint, question, signal);
    const [{ model }, { usage }] = [endpoint, reply];
    const costUSD = usage && (usage.costUSD ?? (await this.#terms.price(model, usage)));
    this.costUSD = sumKnown([this.costUSD, costUSD]);
    if ("problem" in reply)
      return { ...unavailable(reply.code, reply.problem), judge: usage && { model, reasoning: "", usage, costUSD } };
    const { score, ...said } = reply.answer;
    return { score, evidence: question.data.submission, judge: { model, ...said, usage, costUSD } };
  }
}

function unavailable(code: string, problem: string): Evaluation {
  return { code, reason: `${code}: ${problem}` };
}
