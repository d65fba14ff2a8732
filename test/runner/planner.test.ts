import { expect, test } from "vitest";
import { placesOf, plan } from "../../src/runner/plan.ts";
import { seeded } from "../support/random.ts";

const OUTCOMES = [
  { verdict: "passed" },
  { verdict: "failed" },
  ...["agent", "eval", "judge", "infrastructure"].map((blame) => ({ verdict: "errored", error: { code: "x", blame } })),
];

test("over any history, an attempt is reused exactly when its newest result on the same inputs says something of the agent", () => {
  const random = seeded(3);
  const actions = new Set();
  for (let round = 0; round < 300; round++) {
    const experiment = { id: "x", runs: random.int(1, 3), earlyExit: random.next() < 0.3, definition: {} };
    const inputs = (version) => ({ parts: { model: version }, fingerprint: version });
    const places = placesOf(experiment, new Map(random.list(1, 4, (id) => [{ id }, inputs("now")])));
    const newestFirst = random.list(0, 20, () => {
      const { evaluation, attempt } = random.pick(places);
      const { parts, fingerprint } = inputs(random.pick(["now", "now", "old"]));
      const files = { "prompt.md": random.pick(["now", "now", "old"]) };
      return {
        result: { id: evaluation.id, attempt, fingerprint, inputs: { parts, files }, ...random.pick(OUTCOMES) },
      };
    });
    const at = (id, attempt) => newestFirst.filter(({ result }) => result.id === id && result.attempt === attempt);
    const history = {
      failedReplaysOf: () => [],
      latest: (id, attempt) => at(id, attempt)[0],
      matching: (id, attempt, fingerprint) =>
        at(id, attempt).filter(({ result }) => result.fingerprint === fingerprint),
    };
    const facts = { historyOf: () => history, hashNow: () => "now", force: false };
    const standing = ({ evaluation, attempt }) =>
      history.matching(evaluation.id, attempt, "now").find(({ result }) => result.inputs.files["prompt.md"] === "now");

    const planned = plan(places, facts);
    expect(planned.map(({ decision: _decision, ...place }) => place)).toEqual(places);
    for (const each of planned) {
      const stored = standing(each);
      const blame = stored?.result.error?.blame ?? "agent";
      const hasPass = places.some(
        (other) => other.evaluation === each.evaluation && standing(other)?.result.verdict === "passed",
      );
      const otherwise = experiment.earlyExit && hasPass ? "omit" : blame === "judge" ? "replay" : "run";
      expect(each.decision).toMatchObject(
        stored && blame === "agent" ? { action: "reuse", stored } : { action: otherwise },
      );
      actions.add(each.decision.action);
    }
    expect(new Set(plan(places, { ...facts, force: true }).map(({ decision }) => decision.action))).toEqual(
      new Set(["run"]),
    );
  }
  expect(actions.size).toBe(4);
});
