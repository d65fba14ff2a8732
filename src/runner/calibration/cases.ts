import { groupBy, memoized } from "../../core/collections.ts";
import { hashValue } from "../../core/hash.ts";
import type { JudgeQuestion } from "../../core/result.ts";
import { CodeInputs, hashNow } from "../../project/code-inputs.ts";
import { counterpartsOf, evalVersionOf, isAboutLabelledWork, wordingOf } from "../../project/labels/label.ts";
import type { EvalVersion, Judged, Label } from "../../project/labels/label.ts";
import type { LoadedEval, Project } from "../../project/load.ts";
import type { Store } from "../../results/store.ts";
import type { StoredAttempt } from "../../results/stored-attempt.ts";

/** A label, and what the judge is asked about it today. */
export interface Case {
  label: Label;
  evaluation: LoadedEval | undefined;
  question: JudgeQuestion;
  threshold: number | undefined;
  /** The attempt whose wording is used, where that is not the label's own. */
  rewordedBy?: string;
  /** Why the label's wording is used though it may not be the eval's. */
  doubt?: Doubt;
}

export type Doubt = "eval-gone" | "eval-changed" | "assertion-gone" | "needs-replay";

interface Today {
  isCurrent: (version: EvalVersion) => boolean;
  /** The stored attempts that the eval graded as it now is, newest first. */
  attempts: StoredAttempt[];
}

/** A question exists only once its eval has run, so today's wording is taken from stored attempts. */
export function casesOf(labels: Label[], project: Project, store: Store): Case[] {
  const ids = new Set(labels.map((label) => label.eval));
  const evals = new Map(project.evals.flatMap((each) => (ids.has(each.id) ? [[each.id, each]] : [])));
  const stored = groupBy(
    store.snapshots.flatMap((snapshot) => store.attemptsIn(snapshot).filter(({ result }) => ids.has(result.id))),
    ({ result }) => result.id,
  );
  const [inputs, hashOf] = [new CodeInputs(project.modules), memoized(hashNow)];
  const todayOf = memoized((evaluation: LoadedEval): Today => {
    const code = hashValue(inputs.ofEval(evaluation));
    const isCurrent = (version: EvalVersion): boolean =>
      version.code === code && Object.entries(version.files ?? {}).every(([key, hash]) => hashOf(key) === hash);
    const attempts = (stored.get(evaluation.id) ?? []).filter(({ result }) => isCurrent(evalVersionOf(result)));
    return { isCurrent, attempts };
  });
  return labels.map((label) => {
    const evaluation = evals.get(label.eval);
    const asLabelled = { label, evaluation, question: label.question, threshold: label.threshold };
    return { ...asLabelled, ...(evaluation ? reworded(label, todayOf(evaluation)) : { doubt: "eval-gone" }) };
  });
}

function reworded(label: Label, { isCurrent, attempts }: Today): Partial<Case> {
  const found = attempts.flatMap((attempt) =>
    counterpartsOf(label, attempt.result).map((judged) => ({ attempt, judged })),
  );
  const taken = (attempt: StoredAttempt, { threshold }: Judged, question: JudgeQuestion): Partial<Case> => ({
    question,
    threshold,
    rewordedBy: hashValue(question) === hashValue(label.question) ? undefined : attempt.locator,
  });
  const same = found.find(({ attempt, judged }) => isAboutLabelledWork(label, attempt, judged.question));
  if (same) return taken(same.attempt, same.judged, same.judged.question);
  if (isCurrent(label.evalVersion)) return {};
  const [newest] = found;
  if (!newest) return { doubt: attempts.length === 0 ? "eval-changed" : "assertion-gone" };
  // A wording that differs from one attempt to the next is made from the agent's work, and fits no other.
  const isFixed = new Set(found.map(({ judged }) => wordingOf(judged.question))).size === 1;
  const question = isFixed ? withLabelledWork(newest.judged.question, label) : undefined;
  return question ? taken(newest.attempt, newest.judged, question) : { doubt: "needs-replay" };
}

/** Undefined when the question shows the judge something that the label does not hold. */
function withLabelledWork(question: JudgeQuestion, label: Label): JudgeQuestion | undefined {
  const data: JudgeQuestion["data"] = {};
  for (const [name, own] of Object.entries(question.data)) {
    const text = name === "reference" ? own : label.question.data[name];
    if (text === undefined) return undefined;
    data[name] = text;
  }
  return { ...question, data };
}
