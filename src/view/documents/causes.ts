import { groupBy } from "../../core/collections.ts";
import { shortHash } from "../../core/hash.ts";
import { blameOf, type StoredResult } from "../../core/result.ts";
import { culpritsOf, isProblem, placeOf, reasonOf } from "../../reporters/failure.ts";
import { line } from "../../reporters/format.ts";
import type { StoredAttempt } from "../../results/stored-attempt.ts";
import type { Cause } from "./types.ts";

export interface CauseGroup {
  cause: Cause;
  attempts: StoredAttempt[];
}

/** Failed and errored attempts by what decided them, the commonest first. */
export function groupByCause(attempts: StoredAttempt[]): CauseGroup[] {
  const problems = attempts.filter(({ result }) => isProblem(result));
  const varying = placesWithManyNames(problems.map(({ result }) => result));
  const groups = groupBy(problems, ({ result }) =>
    JSON.stringify([result.verdict, blameOf(result), titleOf(result, varying), shapeOf(result.error?.message ?? "")]),
  );
  return [...groups]
    .flatMap(([key, group]) => {
      if (!group[0]) return [];
      const { result, locator } = group[0];
      const cause: Cause = {
        key: shortHash(key),
        verdict: result.verdict,
        blame: blameOf(result),
        title: line(titleOf(result, varying)),
        example: line(exampleOf(result)),
        locator,
        attempts: group.length,
        evals: new Set(group.map((attempt) => attempt.result.id)).size,
      };
      return { cause, attempts: group };
    })
    .sort((a, b) => b.attempts.length - a.attempts.length);
}

/** A line that checks every row of a dataset has another name for each row, and is still one assertion. */
function placesWithManyNames(results: StoredResult[]): Set<string | undefined> {
  const culprits = results.flatMap((result) => culpritsOf(result)[0] ?? []);
  const byPlace = [...groupBy(culprits, ({ loc }) => loc && placeOf(loc))];
  return new Set(byPlace.flatMap(([place, all]) => (all.some(({ name }) => name !== all[0]?.name) ? [place] : [])));
}

function titleOf(result: StoredResult, varying: Set<string | undefined>): string {
  if (result.error) return result.error.code;
  const [culprit] = culpritsOf(result);
  if (!culprit) return "No reason was stored";
  const place = culprit.loc && placeOf(culprit.loc);
  return place && varying.has(place) ? `${culprit.name.replace(/\(.*/s, "(…)")} at ${place}` : culprit.name;
}

function exampleOf(result: StoredResult): string {
  const [culprit] = culpritsOf(result);
  const name = result.error?.code ?? culprit?.name ?? "";
  return reasonOf(result).slice(name.length).replace(/^:? /, "") || (culprit?.judge?.reasoning ?? "");
}

/** A message without the ids, ports and times that differ from one attempt to the next. */
function shapeOf(message: string): string {
  return line(message).replace(/[\w-]+/g, (word) => (/\d/.test(word) && !/^[45]\d\d$/.test(word) ? "#" : word));
}
