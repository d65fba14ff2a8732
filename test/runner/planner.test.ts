import { expect, test } from "vitest";
import { placesOf, plan } from "../../src/runner/plan/plan.ts";
import { seeded } from "../support/random.ts";

const OUTCOMES = [
  { verdict: "passed" },
  { verdict: "failed" },
  ...["agent", "eval", "judge", "infrastructure"].map((blame) => ({ verdict: "errored", error: { code: "x", blame } })),
  { verdict: "errored", error: { code: "x", blame: "judge" }, assertions: [{ outcome: "unavailable", question: {} }] },
];

test("an attempt is reused exactly when its inputs are unchanged and running the agent again could say no more", () => {
  const random = seeded(3);
  const actions = new Set();
  for (let round = 0; round < 300; round++) {
    const experiment = { id: "x", runs: random.int(1, 3), earlyExit: random.next() < 0.3, definition: {} };
    const places = placesOf(experiment, new Map(random.list(1, 4, (id) => [{ id }, { inputs: { parts: {} } }])));
    const earlier = () => ({
      result: { assertions: [], inputs: {}, ...random.pick(OUTCOMES) },
      changes: random.pick([[], [], [{ side: "agent", what: "the model changed" }]]),
    });
    const history = new Map(places.flatMap((place) => (random.next() < 0.8 ? [[place, earlier()]] : [])));
    const standing = (place) => (history.get(place)?.changes.length === 0 ? history.get(place).result : undefined);

    const planned = plan(places, history, false);
    for (const [at, place] of places.entries()) {
      const result = standing(place);
      const blame = result && (result.error?.blame ?? "agent");
      const canAsk = result?.assertions.length > 0;
      const hasPass = places.some(
        (other) => other.evaluation === place.evaluation && standing(other)?.verdict === "passed",
      );
      const otherwise = experiment.earlyExit && hasPass ? "omit" : canAsk ? "regrade" : "run";
      const action = blame === "agent" || (blame === "judge" && !canAsk) ? "reuse" : otherwise;
      expect(planned[at]).toMatchObject({ ...place, decision: { action } });
      actions.add(action);
    }
    expect(new Set(plan(places, history, true).map(({ decision }) => decision.action))).toEqual(new Set(["run"]));
  }
  expect(actions.size).toBe(4);
});
