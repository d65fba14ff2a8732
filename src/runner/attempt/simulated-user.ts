import * as Effect from "effect/Effect";
import type { UserRequest } from "../../authoring/host.ts";
import { Fault } from "../../core/errors.ts";
import { hashValue } from "../../core/hash.ts";
import type { StoredResult, UserStep } from "../../core/result.ts";
import { consult } from "../../scoring/judge/consult.ts";
import type { Attempt } from "./context.ts";
import { failure, type Failure } from "./failure.ts";

/** The simulated user's next step: from its model, or in a replay from the record. */
export function userStep(attempt: Attempt, request: UserRequest): Effect.Effect<UserStep, Failure> {
  const { planned, journal, deadline } = attempt;
  const { turn, goal, persona, model } = request;
  const place = { turn, brief: hashValue({ goal, persona, model }) };
  const step =
    planned.decision.action === "replay"
      ? recordedStep(planned.decision.stored.result, place)
      : deadline.paused(liveStep(attempt, request, place));
  return Effect.tap(step, (taken) => Effect.sync(() => journal.userSteps.push(taken)));
}

type Place = Pick<UserStep, "turn" | "brief">;

const liveStep = Effect.fnUntraced(function* (attempt: Attempt, request: UserRequest, place: Place) {
  const { terms, journal, waiter } = attempt;
  const asking = consult(terms, { role: "user", model: request.model }, async (endpoint, caller) =>
    (await import("../../models/simulated-user.ts")).askUser(endpoint, request, request.transcript, caller),
  );
  const resume = waiter("the simulated user is writing", 0);
  const outcome = yield* Effect.ensuring(asking, Effect.sync(resume));
  if ("value" in outcome) return { ...place, ...outcome.value, ...outcome.spending };
  const { code, problem, isLasting, spending } = outcome;
  if (spending?.usage) journal.userSteps.push({ ...place, reasons: problem, failed: true, ...spending });
  const fault = new Fault(problem, { code, fatal: isLasting });
  return yield* failure({ code, message: problem, phase: "eval.run" }, fault);
});

function recordedStep({ userSteps = [] }: StoredResult, { turn, brief }: Place): Effect.Effect<UserStep, Failure> {
  const step = userSteps.find((each) => each.turn === turn && each.brief === brief && !each.failed);
  if (step) return Effect.succeed({ ...step, usage: undefined, costUSD: undefined });
  const message = `the record has no simulated user with this goal, persona and model before turn ${turn}. Run the agent again.`;
  return failure({ code: "replay-diverged", message, phase: "eval.run" });
}
