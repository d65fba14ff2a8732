// What a results folder should give, worked out from the commands that were run in it. It knows nothing of stored files.
//
// A history is a list of entries, oldest first. Each has a `time` and the `attempts` that it made or reused.
// A run also has the project's `state` and its `places`. `saw` gives each eval's last run in the folder at that time.
import { EVALS, evalsOf, questionOf } from "./subject.ts";

export const placeOf = ({ id, number }) => `${id} #${number}`;

export const isSameQuestion = (a, b) => a.agent === b.agent && a.prompt === b.prompt && a.grading === b.grading;

/** The newest finished attempt that answers the place's question. While there is one, nothing may be paid. */
export function answerTo(history, place) {
  const attempts = history.flatMap((entry) => entry.attempts);
  return attempts.findLast((each) => placeOf(each) === placeOf(place) && isSameQuestion(each, place));
}

/** The places of a run, in the order of running, each with the `earlier` attempt that answers it. */
export function placesOf(history, state, only) {
  return Array.from({ length: state.runs }).flatMap((_, number) =>
    (only ? [only] : evalsOf(state)).map((id) => {
      const place = { id, number, ...questionOf(state, id) };
      return { ...place, earlier: answerTo(history, place) };
    }),
  );
}

const lastRunOf = (history, id) => history.findLast(({ places }) => places?.some((place) => place.id === id));

export const lastRunsOf = (history) => new Map(EVALS.map((id) => [id, lastRunOf(history, id)]));

/**
 * The places that `show` answers for. It must show a place's `attempt`. Where there is none it may call the place
 * missing, or show any attempt that answers one of its `questions`.
 */
export function expectedOf(history) {
  const { state, attempts, saw } = history.findLast(({ places }) => places) ?? {};
  return (state ? evalsOf(state) : []).flatMap((id) => {
    const [run, newest] = [lastRunOf(history, id), questionOf(state, id)];
    // A run that finished nothing has no record of the agent's files, so results merged in later cannot be checked.
    const isKnowable = attempts.length > 0 || run?.attempts === attempts || saw.get(id) === run;
    return (run?.places ?? [])
      .filter((place) => place.id === id)
      .map((place) => {
        const { attempt, questions } = outcomeOf(history, run, place);
        return {
          ...place,
          // One shard alone does not have to call the other's places missing.
          isOptional: run.isShard,
          attempt: isKnowable && attempt?.agent === newest.agent ? attempt : undefined,
          questions: [newest, ...questions.map((question) => ({ ...question, agent: newest.agent }))],
        };
      });
  });
}

function outcomeOf(history, run, place) {
  const here = ({ attempts }) => attempts.filter((each) => placeOf(each) === placeOf(place));
  // A run that did not get to a place leaves the earlier answer standing, unless that was cleaned away.
  let attempt = here(run)[0] ?? history.flatMap(here).find((each) => each === place.earlier);
  const questions = [place];
  for (const replay of history.slice(history.indexOf(run) + 1).filter(({ places }) => !places)) {
    for (const graded of here(replay)) {
      questions.push(graded);
      if (attempt ? attempt.call === graded.call : replay.saw.get(place.id) === run) attempt = graded;
    }
  }
  return { attempt, questions };
}

/** Entries from another folder go by their start time, and keep their own order. Its shards are not taken. */
export function withCopied(history, theirs) {
  const merged = [...history];
  let previous;
  for (const entry of theirs.filter(({ isShard }) => !isShard)) {
    const after = merged.findLastIndex((each) => each === previous || each.time <= entry.time);
    if (!merged.includes(entry)) merged.splice(after + 1, 0, entry);
    previous = entry;
  }
  return merged;
}

/** Shards become one run, which comes last. Merging them again changes nothing. */
export function withJoined(history, shards) {
  const { time } = shards.at(-1);
  if (history.some((entry) => entry.time === time && !entry.isShard)) return history;
  const attempts = shards.flatMap((shard) => shard.attempts);
  return [...history, { ...shards.at(-1), attempts, isShard: false }];
}
