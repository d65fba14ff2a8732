import { toolCallsOf, type ToolCall } from "../core/calls.ts";
import { Fault } from "../core/errors.ts";
import { lastReply, type StreamEvent } from "../core/events.ts";
import { clip } from "../core/text.ts";
import type { TurnStatus } from "../core/turn.ts";
import type { Usage } from "../core/usage.ts";
import type { Judge } from "../scoring/judge/index.ts";
import type { Scope } from "../scoring/scope.ts";
import { scopedChecks } from "../scoring/scoped-checks.ts";
import type { TurnHandle } from "./context-types.ts";
import type { EvalHost } from "./host.ts";
import { judgeHandle } from "./judge-handle.ts";
import type { PlayedTurn } from "./recording.ts";
import { binder, scopedAssertions } from "./scoped-assertions.ts";

class TurnView {
  readonly events: StreamEvent[];
  readonly toolCalls: ToolCall[];
  readonly status: TurnStatus;
  readonly message: string;
  readonly data: unknown;
  readonly usage: Usage | undefined;
  readonly #turn: PlayedTurn;
  readonly #host: EvalHost;

  constructor(turn: PlayedTurn, host: EvalHost) {
    const { events, status, data, usage } = turn;
    this.events = [...events];
    this.toolCalls = toolCallsOf(events);
    this.status = status;
    this.message = lastReply(events);
    this.data = data;
    this.usage = usage;
    this.#turn = turn;
    this.#host = host;
  }

  get judge(): Judge {
    return judgeHandle(this.#host, [this.#turn], {
      material: () => ({ task: this.#turn.input.text, output: this.message }),
    });
  }
}

export function turnHandle(turn: PlayedTurn, host: EvalHost): TurnHandle {
  const { recording } = host;
  const source = () => (): Scope => ({ turns: [turn], events: turn.events, declared: recording.declared });
  const bind = binder(recording, source);
  const handle: TurnHandle = Object.assign(new TurnView(turn, host), scopedAssertions(recording, source), {
    outputEquals: bind(scopedChecks.outputEquals),
    outputMatches: bind(scopedChecks.outputMatches),
    expectOk() {
      if (turn.status === "failed") throw turnFailure(turn);
      return handle;
    },
  });
  return handle;
}

export function turnFailure(turn: PlayedTurn): Fault {
  const cause = turn.events.findLast((event) => event.type === "error");
  const message = `turn ${turn.label} failed${cause ? `: ${clip(cause.message, 2000)}` : ""}`;
  return new Fault(message, { code: "turn-failed" });
}
