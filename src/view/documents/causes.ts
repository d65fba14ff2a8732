import { groupBy, memoized } from "../../core/collections.ts";
import { shortHash } from "../../core/hash.ts";
import { blameOf, type StoredResult } from "../../core/result.ts";
import { decidingAssertionsOf, isProblem, placeOf, reasonOf, shortNameOf } from "../../reporters/failure.ts";
import { line } from "../../reporters/format.ts";
import type { StoredAttempt } from "../../results/stored-attempt.ts";
import type { Cause } from "./types.ts";

export interface CauseGroup {
  cause: Cause;
  /** A cause is keyed by its assertion's name, or by its line once names differ. Links with either key keep working. */
  aliases: string[];
  attempts: StoredAttempt[];
}

/** Failed and errored attempts by what decided them, the commonest first. */
export function groupByCause(attempts: StoredAttempt[]): CauseGroup[] {
  const problems = attempts.filter(({ result }) => isProblem(result));
  const varying = placesWithManyNames(problems.map(({ result }) => result));
  const titleOf = (result: StoredResult): string => {
    const { byName, byPlace = byName, place } = titlesOf(result);
    return varying.has(place) ? byPlace : byName;
  };
  const hashOf = memoized(shortHash);
  const keyOf = (result: StoredResult, title: string): string =>
    hashOf(JSON.stringify([result.verdict, blameOf(result), title, shapeOf(result.error?.message ?? "")]));
  const keysOf = ({ result }: StoredAttempt): string[] => {
    const { byName, byPlace = byName } = titlesOf(result);
    return [keyOf(result, byName), keyOf(result, byPlace)];
  };
  return [...groupBy(problems, ({ result }) => keyOf(result, titleOf(result)))]
    .flatMap(([key, group]) => {
      if (!group[0]) return [];
      const { result, locator } = group[0];
      const cause: Cause = {
        key,
        verdict: result.verdict,
        blame: blameOf(result),
        title: line(titleOf(result)),
        example: exampleOf(result),
        locator,
        attempts: group.length,
        evals: new Set(group.map((attempt) => attempt.result.id)).size,
      };
      return { cause, aliases: [...new Set(group.flatMap(keysOf))], attempts: group };
    })
    .sort((a, b) => b.attempts.length - a.attempts.length);
}

/** A line that checks every row of a dataset has another name for each row, and is still one assertion. */
function placesWithManyNames(results: StoredResult[]): Set<string | undefined> {
  const byPlace = [...groupBy(results.map(titlesOf), ({ place }) => place)];
  return new Set(
    byPlace.flatMap(([place, all]) => (all.some(({ byName }) => byName !== all[0]?.byName) ? [place] : [])),
  );
}

function titlesOf(result: StoredResult): { byName: string; byPlace?: string; place?: string } {
  if (result.error) return { byName: result.error.code };
  const [culprit] = decidingAssertionsOf(result);
  if (!culprit) return { byName: "No reason was stored" };
  const place = culprit.loc && placeOf(culprit.loc);
  return { byName: culprit.name, place, byPlace: place && `${shortNameOf(culprit)} at ${place}` };
}

/** What the attempt said, without the name of its cause. */
export function exampleOf(result: StoredResult): string {
  const [culprit] = decidingAssertionsOf(result);
  const reason = reasonOf(result);
  const names = result.error ? [result.error.code] : culprit ? [culprit.name, shortNameOf(culprit)] : [];
  const said = reason.slice(names.find((name) => reason.startsWith(name))?.length).replace(/^:? /, "");
  return line(said || (culprit?.judge?.reasoning ?? ""));
}

/** A message without the ids, ports and times that differ from one attempt to the next. */
function shapeOf(message: string): string {
  return line(message).replace(/[\w-]+/g, (word) => (/\d/.test(word) && !/^[45]\d\d$/.test(word) ? "#" : word));
}
