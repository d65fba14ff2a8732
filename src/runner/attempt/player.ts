import type * as Effect from "effect/Effect";
import type { TurnRequest } from "../../authoring/host.ts";
import type { Failure } from "./failure.ts";
import type { Span } from "./timeline.ts";
import type { TimingNode } from "../../core/result.ts";

/** Answers an eval's sends: the agent itself, or a record of it. */
export interface Player {
  /** Fills in `request.turn`. */
  answer(request: TurnRequest, span: Span<TimingNode>): Effect.Effect<void, Failure>;
  /** Called with each finished turn's changes in place. */
  review?(request: TurnRequest): Effect.Effect<void, Failure>;
}
