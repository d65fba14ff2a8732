import * as Effect from "effect/Effect";
import type { Config } from "../../authoring/definitions.ts";
import { sumKnown } from "../../core/usage.ts";
import { estimateCost } from "../../o11y/cost.ts";
import type { Grade } from "../../project/labels/label.ts";
import { resultOf } from "../../scoring/evaluate.ts";
import { preflightJudge, type JudgeConfig } from "../../scoring/judge/index.ts";
import { JudgeSession } from "../../scoring/judge/session.ts";
import { wilson, type Interval } from "../../scoring/statistics/interval.ts";
import { DEFAULT_TIMEOUT_MS } from "../experiment.ts";
import type { Case } from "./cases.ts";

/** A question's timeout starts when it is asked, so questions must not pile up in the judge's queue. */
const CASES_AT_ONCE = 8;

export type Answered = Case & { costUSD?: number } & (
    | { judge: { verdict: Grade; score: number; model?: string; reasoning?: string }; unanswered?: undefined }
    | { judge?: undefined; unanswered: string }
  );

export interface Share {
  count: number;
  of: number;
  /** Both are absent when `of` is 0. */
  rate?: number;
  interval?: Interval;
}

export interface Calibration {
  /** Of the cases that were answered. */
  agreement: Share;
  /** Of the answered cases that are labelled `fail`. */
  falsePasses: Share;
  /** Of the answered cases that are labelled `pass`. */
  falseFailures: Share;
  unanswered: number;
  costUSD?: number;
  cases: Answered[];
}

/** Asks each case of its eval's judge, or of `model` at that judge's address. Throws a `UsageError` if one lacks a setting. */
export async function calibrate(
  cases: Case[],
  { config, model, signal }: { config: Config; model?: string; signal: AbortSignal },
): Promise<Calibration> {
  const asked = cases.map((each) => (model ? { ...each, question: { ...each.question, model } } : each));
  for (const each of asked) {
    const judge = judgeOf(each, config);
    preflightJudge({ ...judge, model: each.question.model ?? judge?.model ?? "" });
  }
  const asking = Effect.forEach(asked, (each) => answer(each, config), { concurrency: CASES_AT_ONCE });
  return measure(await Effect.runPromise(asking, { signal }));
}

const judgeOf = ({ evaluation }: Case, config: Config): JudgeConfig | undefined =>
  evaluation?.definition.judge ?? config.judge;

const answer = Effect.fnUntraced(function* (asked: Case, config: Config): Effect.fn.Return<Answered> {
  const session = new JudgeSession({
    config: judgeOf(asked, config),
    timeoutMs: asked.evaluation?.definition.timeoutMs ?? config.timeoutMs ?? DEFAULT_TIMEOUT_MS,
    price: (model, usage) => estimateCost(model, usage, config.pricing),
  });
  // As a gate, since a soft assertion with no threshold passes at any score.
  const heading = { name: asked.label.assertion.name, severity: "gate", threshold: asked.threshold } as const;
  const result = resultOf(heading, yield* session.ask(asked.question));
  const { costUSD, model, reasoning } = result.judge ?? {};
  if (result.outcome === "unavailable") return { ...asked, costUSD, unanswered: result.reason };
  const verdict = result.outcome === "passed" ? "pass" : "fail";
  return { ...asked, costUSD, judge: { verdict, score: result.score, model, reasoning } };
});

export const disagrees = ({ judge, label }: Answered): boolean => judge !== undefined && judge.verdict !== label.label;

function measure(cases: Answered[]): Calibration {
  const answered = cases.filter(({ judge }) => judge);
  const labelled = (grade: Grade): Answered[] => answered.filter(({ label }) => label.label === grade);
  return {
    agreement: shareOf(answered, (each) => !disagrees(each)),
    falsePasses: shareOf(labelled("fail"), disagrees),
    falseFailures: shareOf(labelled("pass"), disagrees),
    unanswered: cases.length - answered.length,
    // A sum that lacks the price of some answers would read as the whole.
    costUSD: answered.every(({ costUSD }) => costUSD !== undefined)
      ? sumKnown(cases.map(({ costUSD }) => costUSD))
      : undefined,
    cases,
  };
}

function shareOf(cases: Answered[], counts: (each: Answered) => boolean): Share {
  const [count, of] = [cases.filter(counts).length, cases.length];
  return of === 0 ? { count, of } : { count, of, rate: count / of, interval: wilson(count / of, of) };
}

export type Outcome = "holds" | "fails" | "noAnswer";

/** With cases unanswered, it fails only if it would whatever their answers, and never holds. */
export function outcomeOf({ agreement, unanswered, cases }: Calibration, minAgreement = 0): Outcome {
  if ((agreement.count + unanswered) / cases.length < minAgreement) return "fails";
  return unanswered > 0 ? "noAnswer" : "holds";
}
