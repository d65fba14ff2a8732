import type { Turn } from "../../core/turn.ts";
import { unfinishedBy } from "../../models/finish.ts";

/** A reply that was cut off or filtered is a failed turn that says so. */
export function endedBy<Own extends Turn>(finishReason: unknown, turn: Own): Own {
  const unfinished = unfinishedBy(finishReason);
  if (!unfinished) return turn;
  const notice = { type: "error", message: `the model ${unfinished.advice}` } as const;
  return { ...turn, events: [...turn.events, notice], status: "failed" };
}
