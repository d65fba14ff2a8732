import * as Effect from "effect/Effect";
import type { PlayedTurn } from "../../authoring/recording.ts";
import type { FileChange, TurnChanges } from "../../core/changes.ts";
import type { Ledger } from "../../sandbox/ledger/index.ts";
import { TrackedWorkspace } from "../../sandbox/ledger/tracked-workspace.ts";
import type { Instance } from "../../sandbox/provider.ts";
import type { Failure } from "./failure.ts";
import type { Attempt } from "./state.ts";

/** A `TrackedWorkspace` whose steps are Effects, and which puts each turn's changes on the turn. */
export class Workspace {
  readonly instance: Instance;
  readonly forEval: Instance;
  readonly tracked: TrackedWorkspace;
  readonly #attempt: Attempt;
  readonly #open = new Map<PlayedTurn, Promise<TurnChanges> | undefined>();
  #setupChanges: FileChange[] | undefined;

  constructor(attempt: Attempt, instance: Instance, ledger: Ledger) {
    this.#attempt = attempt;
    this.instance = instance;
    this.tracked = new TrackedWorkspace(instance, ledger);
    this.forEval = this.tracked.forEval;
  }

  copyForEval(copy: Instance): Instance {
    return this.tracked.copyForEval(copy);
  }

  beginSetup(): Effect.Effect<void, Failure> {
    return this.#attempt.await(() => this.tracked.beginSetup());
  }

  endSetup(): Effect.Effect<void, Failure> {
    return this.#attempt.await(async () => {
      const files = await this.tracked.endSetup();
      if (files.length > 0) this.#setupChanges = files;
    });
  }

  beginTurn(turn: PlayedTurn): Effect.Effect<void, Failure> {
    return Effect.map(
      this.#attempt.await(() => this.tracked.beginTurn(), "workspace.baseline"),
      () => {
        [turn.setupChanges, this.#setupChanges] = [this.#setupChanges, undefined];
        this.#open.set(turn, undefined);
      },
    );
  }

  /** When it is interrupted and called again, it waits for the same look at the workspace. */
  endTurn(turn: PlayedTurn): Effect.Effect<void, Failure> {
    return this.#attempt.await(async () => {
      const changes = this.#open.get(turn) ?? this.tracked.endTurn();
      this.#open.set(turn, changes);
      turn.changes = await changes.finally(() => this.#open.delete(turn));
    }, "workspace.diff");
  }

  /** Takes the changes of turns that were cut short. */
  endOpenTurns(): Effect.Effect<void, Failure> {
    return Effect.suspend(() =>
      Effect.forEach([...this.#open.keys()], (turn) => this.endTurn(turn), { discard: true }),
    );
  }
}
