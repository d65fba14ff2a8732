import type { UserStep } from "../core/result.ts";
import { anyText, text, wholeBetween } from "../core/rules.ts";
import { objectOf, problemsIn } from "../core/schema.ts";
import type { SimulateUserOptions, Simulation, TurnHandle } from "./context-types.ts";

const MAX_TURNS = 10;

const OPTIONS = objectOf({ goal: text, persona: anyText, maxTurns: wholeBetween(1, 1000), model: anyText }, ["goal"]);

interface Parties {
  ask(brief: Omit<SimulateUserOptions, "maxTurns">): Promise<UserStep>;
  send(text: string): Promise<TurnHandle>;
}

/** The user is asked once more after the last turn, since that turn may have met the goal. */
export async function simulateUser(options: SimulateUserOptions, { ask, send }: Parties): Promise<Simulation> {
  const { maxTurns = MAX_TURNS, ...brief } = checked(options);
  const turns: TurnHandle[] = [];
  const end = (ended: Simulation["ended"], reason: string): Simulation => ({
    ended,
    goalMet: ended === "goal-met",
    reason,
    turns,
  });
  for (;;) {
    const { message, reasons } = await ask(brief);
    if (message === undefined) return end("goal-met", reasons);
    if (turns.length === maxTurns) return end("max-turns", reasons);
    const turn = await send(message);
    turns.push(turn);
    if (turn.status === "failed") return end("turn-failed", "the agent's turn failed");
    if (turn.status === "waiting") return end("waiting", "the agent waits for an answer to its request");
  }
}

function checked(options: SimulateUserOptions): SimulateUserOptions {
  const [problem] = problemsIn(options, OPTIONS);
  if (!problem) return options;
  const [key] = problem.path;
  if (key === undefined) throw new TypeError('simulateUser() needs a goal, as in { goal: "Get a refund for order 7" }');
  const wrong = "expected" in problem ? `must be ${problem.expected}` : `is not one of ${problem.knownKeys.join(", ")}`;
  throw new TypeError(`the option ${key} of simulateUser() ${wrong}`);
}
