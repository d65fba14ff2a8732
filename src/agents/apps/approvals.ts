import { Fault } from "../../core/errors.ts";
import type { InputResponse, TurnInput } from "../../core/turn.ts";

/** Whether the input approves each pending request. Anything but the option `approve` denies. */
export function decide(pending: readonly string[], input: TurnInput): Map<string, boolean> {
  const answers = new Map<string, InputResponse>(input.responses?.map((answer) => [answer.requestId, answer]));
  const unanswered = pending.filter((id) => !answers.has(id));
  if (unanswered.length > 0) {
    const message = `the agent is waiting for approval (${unanswered.join(", ")}). Answer with respond() or respondAll().`;
    throw new Fault(message, { code: "approval-unanswered" });
  }
  return new Map(pending.map((id) => [id, answers.get(id)?.optionId === "approve"]));
}
