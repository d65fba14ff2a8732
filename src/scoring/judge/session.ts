import * as Effect from "effect/Effect";
import { groupBy } from "../../core/collections.ts";
import { hashValue } from "../../core/hash.ts";
import type { AssertionResult, JudgeQuestion } from "../../core/result.ts";
import { sumKnown } from "../../core/usage.ts";
import type { Evaluation } from "../assertion.ts";
import { resultOf } from "../evaluate.ts";
import { consult, type JudgeTerms } from "./consult.ts";

/** For one attempt. The service's pacing may allow fewer. */
const QUESTIONS_AT_ONCE = 8;

/** The `kind` of an unavailable answer, when no other question to this judge can succeed. */
export const LASTING = "lasting";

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
    const asking = Effect.forEach(alike, (group) => Effect.forEach(group, askFor), { concurrency: QUESTIONS_AT_ONCE });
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
    const asking = consult(this.#terms, { role: "judge", model: question.model }, async (endpoint, caller) =>
      (await import("./client.ts")).askJudge(endpoint, question, caller),
    );
    return Effect.map(asking, (outcome): Evaluation => {
      const { spending } = outcome;
      this.costUSD = sumKnown([this.costUSD, spending?.costUSD]);
      if ("problem" in outcome) {
        const { code, problem, isLasting } = outcome;
        const judge = spending?.usage && { ...spending, reasoning: "" };
        return { code, kind: isLasting ? LASTING : undefined, reason: `${code}: ${problem}`, judge };
      }
      const { score, ...said } = outcome.value;
      const reasoning = said.cut ? `${this.#noteCut(said.cut)}\n${said.reasoning}` : said.reasoning;
      return { score, evidence: question.data.submission, judge: { ...outcome.spending, ...said, reasoning } };
    });
  }

  #noteCut({ shown, total }: { shown: number; total: number }): string {
    const note = `The material was too long for the judge, which saw ${shown} of its ${total} characters.`;
    this.#terms.warn?.("judge-material-cut", note);
    return note;
  }
}
