import type * as Effect from "effect/Effect";
import type { TurnRequest } from "../../authoring/host.ts";
import type { PlayedTurn } from "../../authoring/recording.ts";
import type { TimingNode, Verdict } from "../../core/result.ts";
import type { TraceSpan } from "../../core/trace.ts";
import type { Turn } from "../../core/turn.ts";
import type { Ending } from "../../scoring/verdict.ts";
import type { Failure } from "./failure.ts";

/** Answers an eval's sends: the agent itself, or a record of it. */
export interface Player {
  /** Fills in `request.turn`. */
  answer(request: TurnRequest, node: TimingNode): Effect.Effect<void, Failure>;
  /** Called with each finished turn's changes in place. */
  review?(request: TurnRequest): Effect.Effect<void, Failure>;
  /** Why the verdict cannot be trusted, if so. */
  doubt?(verdict: Verdict): Ending | undefined;
  trace: Effect.Effect<TraceSpan[] | undefined>;
  hasTeardown(): boolean;
}

export function finishTurn(turn: PlayedTurn, { events, status, data, usage, coverage }: Turn): void {
  Object.assign(turn, { events: [...events], status, data, usage, coverage, unfinished: undefined });
}
