import type { EvalHost } from "../../authoring/host.ts";
import { turnFailure } from "../../authoring/turn-handle.ts";

/** For tasks that their tests decide: what the agent did before it failed or ran out of time still counts. */
export function noteFailedTurn({ recording, feedback }: EvalHost): void {
  const turn = recording.turns.at(-1);
  if (turn?.status === "failed")
    feedback.diagnostic({ code: "turn-failed", level: "warning", message: turnFailure(turn).message });
}
