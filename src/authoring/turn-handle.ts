import { toolCallsOf } from "../core/calls.ts";
import { Fault } from "../core/errors.ts";
import { lastReply } from "../core/events.ts";
import { clip } from "../core/text.ts";
import type { Scope } from "../scoring/scope.ts";
import { scopedChecks } from "../scoring/scoped-checks.ts";
import type { TurnHandle } from "./context-types.ts";
import type { EvalHost } from "./host.ts";
import type { PlayedTurn } from "./recording.ts";
import { binder, scopedAssertions } from "./scoped-assertions.ts";

export function turnHandle(turn: PlayedTurn, host: EvalHost): TurnHandle {
  const { recording } = host;
  const source = () => (): Scope => ({ turns: [turn], events: turn.events, declared: recording.declared });
  const bind = binder(recording, source);
  const message = lastReply(turn.events);
  const handle: TurnHandle = {
    ...scopedAssertions(recording, source),
    outputEquals: bind(scopedChecks.outputEquals),
    outputMatches: bind(scopedChecks.outputMatches),
    events: [...turn.events],
    toolCalls: toolCallsOf(turn.events),
    status: turn.status,
    message,
    data: turn.data,
    usage: turn.usage,
    get judge() {
      return host.judge(
        () => ({ task: turn.input.text, output: message }),
        (check) => recording.record(check),
      );
    },
    expectOk() {
      if (turn.status === "failed") throw turnFailure(turn);
      return handle;
    },
  };
  return handle;
}

export function turnFailure(turn: PlayedTurn): Fault {
  const cause = turn.events.findLast((event) => event.type === "error");
  const message = `turn ${turn.label} failed${cause ? `: ${clip(cause.message, 2000)}` : ""}`;
  return new Fault(message, { code: "turn-failed", blame: "agent" });
}
