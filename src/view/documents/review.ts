import { groupBy } from "../../core/collections.ts";
import { caseKey, isLabelOn, readLabels } from "../../project/labels/file.ts";
import { type Grade, isJudged, type Judged } from "../../project/labels/label.ts";
import type { StoredAttempt } from "../../results/stored-attempt.ts";
import { resultOf } from "../../scoring/evaluate.ts";
import type { Labels, ReviewCase } from "./types.ts";

export interface JudgedCase {
  /** Such as `@1l7tbq95:2`: the attempt, and the assertion's number as `niceeval label` takes it. */
  id: string;
  attempt: StoredAttempt;
  judged: Judged;
}

/** A question that was asked more than once on the same text takes one label, and so is one case. */
export function judgedCasesOf(attempts: StoredAttempt[]): JudgedCase[] {
  const all = attempts.flatMap((attempt) =>
    attempt.result.assertions.flatMap((judged, at) =>
      isJudged(judged) ? { id: `${attempt.locator}:${at + 1}`, attempt, judged } : [],
    ),
  );
  const alike = groupBy(all, ({ attempt, judged }) => caseKey(attempt.result.id, judged.name, judged.question));
  return [...alike.values()].flatMap((group) => group.find(({ judged }) => gradeOf(judged)) ?? group.slice(0, 1));
}

export function toReviewCase({ id, attempt, judged }: JudgedCase): ReviewCase {
  const { result, snapshot } = attempt;
  return { id, eval: result.id, experiment: snapshot.meta.experimentId, name: judged.name, judge: gradeOf(judged) };
}

/**
 * The judge's verdict if the assertion were a gate, as in `niceeval calibrate`. A soft assertion with no threshold
 * would pass at any score.
 */
function gradeOf(judged: Judged): Grade | undefined {
  if (judged.outcome === "unavailable") return undefined;
  const { outcome } = resultOf({ ...judged, severity: "gate" }, { score: judged.score });
  return outcome === "passed" ? "pass" : "fail";
}

/** Read from the file at each call, since `niceeval label` writes it too. */
export function labelsOn(cases: JudgedCase[]): Labels {
  const byEval = groupBy(readLabels(), (label) => label.eval);
  return Object.fromEntries(
    cases.flatMap(({ id, attempt, judged }) => {
      const found = byEval.get(attempt.result.id)?.find((label) => isLabelOn(label, attempt, judged));
      return found ? [[id, { label: found.label, note: found.note }]] : [];
    }),
  );
}
