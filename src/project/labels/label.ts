import { UsageError } from "../../core/errors.ts";
import { hashValue } from "../../core/hash.ts";
import type { AssertionResult, JudgeQuestion, StoredResult } from "../../core/result.ts";
import { plural } from "../../core/text.ts";
import { originOf } from "../../results/current.ts";
import type { StoredAttempt } from "../../results/stored-attempt.ts";

export type Grade = "pass" | "fail";

/** A person's verdict on one judged assertion, with all that is needed to ask a judge the same. */
export interface Label {
  eval: string;
  /** The attempt had `of` judged assertions with this name, and this was the `nth`. */
  assertion: { name: string; named?: true; nth: number; of: number };
  label: Grade;
  note?: string;
  /** The locator of the attempt in which the agent did the work. */
  attempt: string;
  threshold?: number;
  evalVersion: EvalVersion;
  question: JudgeQuestion;
}

/** Hashes of what an eval's questions are made from: its code, and the files that it read while it ran. */
export interface EvalVersion {
  code: string;
  files?: Record<string, string>;
}

export type Judged = AssertionResult & { question: JudgeQuestion };

export const isJudged = (assertion: AssertionResult): assertion is Judged => assertion.question !== undefined;

export function evalVersionOf({ inputs }: StoredResult): EvalVersion {
  const own = Object.entries(inputs?.parts ?? {}).flatMap(([name, hash]) =>
    name.startsWith("eval:") ? [[name.slice("eval:".length), hash]] : [],
  );
  return { code: hashValue(Object.fromEntries(own)), files: inputs?.files };
}

/** `choice` is an assertion's number, counted from 1, or its name. */
export function judgedAssertion({ result, locator }: StoredAttempt, choice: string): Judged {
  const numbered = result.assertions.map((assertion, at) => ({ assertion, number: at + 1 }));
  const listed = (some: typeof numbered): string =>
    some.map(({ assertion, number }) => `${number} (${assertion.name})`).join(", ");
  const judged = numbered.filter(({ assertion }) => assertion.question ?? assertion.judge);
  const remedy = judged.length > 0 ? `Its judged assertions are ${listed(judged)}.` : "It has no judged assertion.";
  const found = numbered.filter(({ assertion, number }) =>
    /^\d+$/.test(choice) ? number === Number(choice) : assertion.name === choice,
  );
  const [{ assertion } = {}] = found;
  if (!assertion) throw new UsageError(`${locator} has no assertion "${choice}"`, remedy);
  if (found.length > 1) {
    const message = `${locator} has ${plural(found.length, "assertion")} named "${choice}"`;
    throw new UsageError(message, `Give the number of one: ${listed(found)}.`);
  }
  if (isJudged(assertion)) return assertion;
  if (!assertion.judge && !assertion.name.startsWith("judge:"))
    throw new UsageError(`no judge was asked about assertion "${choice}" of ${locator}`, remedy);
  throw new UsageError(
    `${locator} was stored without the text that its judge graded`,
    `Run \`niceeval replay ${locator}\`, and label the attempt that it makes.`,
  );
}

export function labelFor(attempt: StoredAttempt, judged: Judged, verdict: Pick<Label, "label" | "note">): Label {
  const { name, named, threshold, question } = judged;
  const alike = attempt.result.assertions.filter(isJudged).filter((each) => each.name === name);
  return {
    eval: attempt.result.id,
    assertion: { name, named, nth: alike.indexOf(judged) + 1, of: alike.length },
    ...verdict,
    attempt: originOf(attempt),
    threshold,
    evalVersion: evalVersionOf(attempt.result),
    question,
  };
}

/** What the eval's author wrote, as against what the agent did. */
export function wordingOf({ data, ...rest }: JudgeQuestion): string {
  return hashValue({ ...rest, reference: data.reference });
}

/** Finds the labelled assertion in another attempt of its eval. It may have been moved, named or reworded since. */
export function counterpartsOf({ assertion, question }: Label, { assertions }: StoredResult): Judged[] {
  const judged = assertions.filter(isJudged);
  const alike = judged.filter(({ name }) => name === assertion.name);
  const candidates = assertion.named && alike.length > 0 ? alike : judged;
  const unchanged = candidates.filter((each) => wordingOf(each.question) === wordingOf(question));
  if (unchanged.length > 0) return unchanged;
  if (alike.length === assertion.of) return alike.slice(assertion.nth - 1, assertion.nth);
  return assertion.named ? alike : [];
}

/** Whether a question of this attempt is about the labelled work. Only that very attempt can show more of it than was labelled. */
export function isAboutLabelledWork(label: Label, attempt: StoredAttempt, { data }: JudgeQuestion): boolean {
  const isSameAttempt = originOf(attempt) === label.attempt;
  return Object.entries(data).every(([name, text]) => {
    const labelled = label.question.data[name];
    return name === "reference" || labelled === text || (labelled === undefined && isSameAttempt);
  });
}
