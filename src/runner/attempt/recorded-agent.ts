import * as Effect from "effect/Effect";
import type { TurnRequest } from "../../authoring/host.ts";
import { translationOf } from "../../authoring/translation.ts";
import type { FileChange } from "../../core/changes.ts";
import { uncachedExclusionsOf, type TurnRecord } from "../../core/evidence.ts";
import { hashValue } from "../../core/hash.ts";
import { redactDeep } from "../../core/redact.ts";
import type { AttemptError, Verdict } from "../../core/result.ts";
import { clip } from "../../core/text.ts";
import type { TurnInput } from "../../core/turn.ts";
import type { StoredAttempt } from "../../results/history.ts";
import { applyChanges } from "../../sandbox/workspace.ts";
import { failure, type Failure } from "./failure.ts";
import { finish } from "./live-agent.ts";
import type { Player } from "./player.ts";
import type { Attempt } from "./state.ts";
import type { Workspace } from "./workspace.ts";

const OVERRIDE = "Run the agent again, or grade anyway with --allow-incomplete.";

const RESTORED = failure({ code: "restored", message: "the wanted turn has been played", phase: "eval.run" });

function replayError(code: "replay-diverged" | "replay-incomplete", message: string): AttemptError {
  return { code, message, blame: "eval", phase: "eval.run" };
}

/** Answers each send from a stored attempt, and makes that turn's changes to the workspace. The agent is never called. */
export class RecordedAgent implements Player {
  readonly #attempt: Attempt;
  readonly #stored: StoredAttempt;
  readonly #workspace: Workspace | undefined;
  #records = new Map<string, TurnRecord>();

  constructor(attempt: Attempt, stored: StoredAttempt, workspace: Workspace | undefined) {
    this.#attempt = attempt;
    this.#stored = stored;
    this.#workspace = workspace;
  }

  /** Stands in for the agent's setup. */
  setUp(): Effect.Effect<void, Failure> {
    return Effect.gen({ self: this }, function* () {
      const [attempt, stored] = [this.#attempt, this.#stored];
      const records = yield* attempt.await(() => stored.turns(), "eval.run");
      if (!records && stored.result.hasEvents) {
        return yield* failure(
          replayError("replay-incomplete", `${stored.locator} has no record of its turns. Run the agent again.`),
        );
      }
      this.#records = new Map(records?.map((record) => [record.label, record]));
      attempt.agentSetup = yield* attempt.await(() => stored.agentSetup());
      const lossy = records?.find(({ loss }) => loss?.length);
      if (lossy)
        yield* this.#refuseLoss(`turn ${lossy.label} of ${stored.locator} was stored ${lossy.loss?.join(" and ")}`);
      const setupChanges = records?.find((record) => record.setupChanges)?.setupChanges;
      if (!setupChanges || !this.#workspace) return;
      yield* this.#workspace.beginSetup();
      yield* this.#apply(setupChanges);
      yield* this.#workspace.endSetup();
    });
  }

  answer({ turn, session }: TurnRequest): Effect.Effect<void, Failure> {
    return Effect.gen({ self: this }, function* () {
      const record = this.#records.get(turn.label);
      if (!record)
        return yield* this.#diverged(
          `the eval now sends turn ${turn.label}, which the record does not have`,
          turn.input,
        );
      if (hashValue(redactDeep(turn.input)) !== hashValue(record.input)) {
        return yield* this.#diverged(
          `the eval now sends something else in turn ${turn.label}`,
          turn.input,
          record.input,
        );
      }
      yield* this.#apply(record.changes?.files ?? []);
      session.capture(record.sessionId);
      finish(turn, record);
      turn.sessionId = record.sessionId;
      turn.madeFromCutOutput = record.madeFromCutOutput;
    });
  }

  review({ turn }: TurnRequest): Effect.Effect<void, Failure> {
    return Effect.gen({ self: this }, function* () {
      const record = this.#records.get(turn.label);
      const [before, now] = [record?.changes, turn.changes];
      if (before && now) now.excluded = before.excluded;
      // Content that was left out of an earlier turn makes every later workspace differ.
      const isComparable = ![...this.#records.values()].some(({ loss }) => loss?.length);
      if (isComparable && before?.workspaceHash !== now?.workspaceHash) {
        yield* this.#diverged(
          `turn ${turn.label} now starts from other files than it did for the agent${this.#changedInputs()}`,
        );
      }
      if (this.#attempt.services.options.restore?.turn === turn.label) return yield* RESTORED;
      if (!record?.unfinished) return;
      // The attempt ended in this turn, and no new assertion can change that.
      turn.unfinished = true;
      return yield* failure(
        this.#stored.result.error ?? replayError("replay-incomplete", `turn ${turn.label} never finished`),
      );
    });
  }

  /** An error in place of the new verdict, where what the record lacks may be its cause. */
  doubt(verdict: Verdict): AttemptError | undefined {
    const [attempt, before] = [this.#attempt, this.#stored.result.verdict];
    const lost = uncachedExclusionsOf(this.#records.values());
    const { gradesMachine } = translationOf(attempt.planned.evaluation.definition);
    if (lost.length === 0 || verdict === "errored") return undefined;
    const what = `the agent changed ${clip(lost.join(", "), 500)}, which the record leaves out`;
    if (verdict === before) {
      if (gradesMachine) attempt.warn("replay-incomplete", what);
      return undefined;
    }
    const message = `${what}, and that may be why this attempt went from ${before} to ${verdict}`;
    if ((gradesMachine || (before === "passed" && verdict === "failed")) && !attempt.services.options.allowIncomplete) {
      return replayError("replay-incomplete", `${message}. ${OVERRIDE}`);
    }
    attempt.warn("replay-incomplete", message);
    return undefined;
  }

  #refuseLoss(what: string): Effect.Effect<void, Failure> {
    const attempt = this.#attempt;
    if (!attempt.services.options.allowIncomplete)
      return failure(replayError("replay-incomplete", `${what}. ${OVERRIDE}`));
    return Effect.sync(() => attempt.warn("replay-incomplete", what));
  }

  #apply(changes: readonly FileChange[]): Effect.Effect<void, Failure> {
    const instance = this.#workspace?.instance;
    const whole = changes.filter(({ after }) => !after || after.bytes);
    return instance && whole.length > 0
      ? this.#attempt.await(() => applyChanges(instance, whole), "sandbox.setup")
      : Effect.void;
  }

  #changedInputs(): string {
    const [before, now] = [this.#stored.result.inputs?.files ?? {}, this.#attempt.reads.eval.toRecord()];
    const changed = Object.keys(now).filter((file) => before[file] !== now[file]);
    return changed.length > 0 ? ` (changed since: ${clip(changed.join(", "), 500)})` : "";
  }

  /** Restoring a workspace grades nothing, so it goes on as best it can. */
  #diverged(what: string, now?: TurnInput, recorded?: TurnInput): Effect.Effect<void, Failure> {
    const attempt = this.#attempt;
    return attempt.services.options.restore
      ? Effect.sync(() => attempt.warn("replay-diverged", what))
      : divergence(what, now, recorded);
  }
}

function divergence(what: string, now?: TurnInput, recorded?: TurnInput): Failure {
  const difference = now ? differenceOf(describeInput(recorded), describeInput(now)) : [];
  return failure(replayError("replay-diverged", [`${what}. Run the agent again.`, ...difference].join("\n")));
}

function describeInput(input: TurnInput | undefined): string {
  if (!input) return "nothing";
  const files = input.files?.map(({ filename, dataBase64 }) => ` + ${filename ?? "a file"} (${hashValue(dataBase64)})`);
  return `${JSON.stringify(input.text)}${files?.join("") ?? ""}${input.responses ? ` ${JSON.stringify(input.responses)}` : ""}`;
}

const CONTEXT_LENGTH = 120;

/** Both texts, from a little before where they part. */
function differenceOf(recorded: string, now: string): string[] {
  let same = 0;
  while (same < now.length && recorded[same] === now[same]) same++;
  const from = Math.max(same - CONTEXT_LENGTH, 0);
  const excerpt = (text: string): string => `${from > 0 ? "…" : ""}${clip(text.slice(from), 3 * CONTEXT_LENGTH)}`;
  return [`recorded: ${excerpt(recorded)}`, `now:      ${excerpt(now)}`];
}
