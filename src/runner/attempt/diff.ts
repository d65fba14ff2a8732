import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import type { TurnRecord } from "../../core/evidence.ts";
import { plural } from "../../core/text.ts";
import { awaiting, type Failure } from "./failure.ts";
import type { Journal } from "./journal.ts";
import type { Timed } from "./timeline.ts";

/** Runs `look`, which stores a turn's file changes on the turn, and times it as one operation. */
export function takeChanges(
  { timeline }: Journal,
  phase: Timed,
  turn: TurnRecord,
  look: () => Promise<void>,
): Effect.Effect<void, Failure> {
  return Effect.suspend(() => {
    const span = timeline.child(phase, { kind: "operation", label: `diff of ${turn.label}` });
    return Effect.onExit(awaiting("workspace.diff", look), (exit) =>
      Effect.sync(() => {
        if (turn.changes) span.node.label += ` · ${plural(turn.changes.files.length, "file")}`;
        span.end(Exit.isFailure(exit));
      }),
    );
  });
}

/** The same while the eval runs. The time counts under `workspace.diff`, though the attempt stays in `eval.run`. */
export function takeChangesMidway(
  journal: Journal,
  turn: TurnRecord,
  look: () => Promise<void>,
): Effect.Effect<void, Failure> {
  return Effect.suspend(() => {
    const phase = journal.timeline.phase("workspace.diff");
    return Effect.onExit(takeChanges(journal, phase.node, turn, look), (exit) =>
      Effect.sync(() => phase.end(Exit.isFailure(exit))),
    );
  });
}
