import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { messageOf, UsageError } from "../../core/errors.ts";
import { projectPath } from "../../core/location.ts";
import { redact } from "../../core/redact.ts";
import { standingOf, type EvalResult, type StoredResult } from "../../core/result.ts";
import { clip } from "../../core/text.ts";
import { withStop } from "../../results/current.ts";
import type { EvidenceFiles } from "../../results/evidence-files.ts";
import { RESULTS_DIR, type PlannedPlace, type SnapshotHeader, type StoredPlan } from "../../results/format.ts";
import { lockSnapshot } from "../../results/lock.ts";
import { carried, openSnapshot, storableResult, type SnapshotWriter } from "../../results/snapshot-writer.ts";
import { toStorable } from "../../results/storable.ts";
import type { StoredAttempt } from "../../results/stored-attempt.ts";
import { sourceText, type AttemptRecord } from "../attempt/record.ts";
import type { AttemptRef, FinishedAttempt, Stop } from "../events.ts";
import { placeOf, type ExperimentPlan, type PlannedAttempt, type RunPlan } from "../plan/plan.ts";
import type { Announcer } from "../services.ts";

const MAX_SOURCE_LINE = 300;

interface Naming {
  startedAt: string;
  refOf(planned: PlannedAttempt): AttemptRef;
}

/** Opens the experiment's snapshot with its plan, where the run leaves any, and holds its lock until the scope closes. */
export const openSink = Effect.fnUntraced(function* (
  { config, persist, sequence }: RunPlan,
  own: ExperimentPlan,
  naming: Naming,
  announcer: Announcer,
): Effect.fn.Return<Sink, never, Scope.Scope> {
  const { id: experimentId, agent, model } = own.experiment;
  const header = {
    experimentId,
    agent: agent.name,
    model,
    startedAt: naming.startedAt,
    name: config.name,
    experiment: own.info,
  };
  if (!persist) return new Sink(header, undefined, announcer);
  const plan = storedPlanOf(own, naming);
  let writer: SnapshotWriter;
  let unlock: () => void;
  try {
    writer = openSnapshot(RESULTS_DIR, { ...header, sequence }, plan);
    unlock = lockSnapshot(writer.dir);
  } catch (cause) {
    throw new UsageError(messageOf(cause), `No attempt was started, since ${RESULTS_DIR} could not take its result.`);
  }
  yield* Effect.addFinalizer(() => Effect.sync(unlock));
  announcer.emit({ type: "snapshot", experimentId, dir: projectPath(writer.dir) });
  return new Sink(header, writer, announcer, plan);
});

function storedPlanOf({ attempts, otherShards = [], asks }: ExperimentPlan, { refOf }: Naming): StoredPlan {
  const own = attempts.map((planned): PlannedPlace => {
    const { decision, fingerprint } = planned;
    const locator = decision.action === "reuse" ? decision.stored.locator : refOf(planned).locator;
    return { locator, fingerprint, ...placeOf(planned) };
  });
  const others = otherShards.map((planned): PlannedPlace => ({ ...placeOf(planned), action: "other-shard" }));
  return { ...asks, places: [...own, ...others] };
}

/** Where one experiment's results go. A write that fails is announced, and its result is still reported. */
export class Sink {
  /** Nothing more can be stored, so nothing more should be paid for. */
  isBroken = false;
  readonly #writer: SnapshotWriter | undefined;
  readonly #context: Pick<EvalResult, "experimentId" | "agent" | "model" | "experiment">;
  readonly #announcer: Announcer;
  readonly #plan: StoredPlan | undefined;

  constructor(
    { experimentId, agent, model, experiment }: SnapshotHeader,
    writer: SnapshotWriter | undefined,
    announcer: Announcer,
    plan?: StoredPlan,
  ) {
    const context = toStorable({ agent, model, experiment: experiment && { ...experiment, selectedEvalIds: [] } });
    this.#context = { experimentId, ...context.value };
    this.#writer = writer;
    this.#announcer = announcer;
    this.#plan = plan;
  }

  /** Storing an attempt again replaces it. */
  store({ result, evidence }: AttemptRecord): FinishedAttempt {
    const stored = this.#writing((writer) => writer.write(result, evidence));
    return this.#finished(stored ?? storableResult(result), false);
  }

  /** For a new result over evidence that is stored already. */
  storeCopy(result: StoredResult, files: EvidenceFiles): FinishedAttempt {
    const stored = storableResult(result);
    this.#writing((writer) => writer.place(stored, files));
    return this.#finished(stored, false);
  }

  carry(stored: StoredAttempt, result: StoredResult): FinishedAttempt {
    const copy = carried(stored, result);
    this.#writing((writer) => writer.place(copy));
    return this.#finished(copy, true);
  }

  /** An attempt that is no longer wanted may have been stored while it waited for its judge. */
  discard({ evalId, attempt }: AttemptRef): void {
    this.#writing((writer) => writer.remove(evalId, attempt));
  }

  /**
   * Marks the attempts that were not needed. Until this call they count as missing, so an interrupted run never looks
   * sure.
   */
  stop({ notNeeded, stop }: Stop): void {
    this.#writing((writer) => this.#plan && writer.replacePlan(withStop(this.#plan, notNeeded, stop)));
  }

  finish(): void {
    this.#writing((writer) => writer.finish());
  }

  #writing<Value>(write: (writer: SnapshotWriter) => Value): Value | undefined {
    try {
      return this.#writer && write(this.#writer);
    } catch (error) {
      if (!this.isBroken) this.#announcer.notice("error", "results-unwritable", messageOf(error));
      this.isBroken = true;
      return undefined;
    }
  }

  #finished(result: StoredResult, reused: boolean): FinishedAttempt {
    const sourceLines = standingOf(result) === "pass" ? undefined : sourceLinesOf(result);
    return { result: Object.assign({}, result, this.#context), reused, sourceLines };
  }
}

const splitSources = new Map<string, string[] | undefined>();

function sourceLinesOf({ assertions, error, laterError }: StoredResult): Record<string, string> {
  const places = [error, laterError, ...assertions.filter(({ outcome }) => outcome !== "passed")].flatMap((each) =>
    each?.loc ? [each.loc, ...(each.loc.callers ?? [])] : [],
  );
  return Object.fromEntries(
    places.flatMap(({ file, line }) => {
      if (!splitSources.has(file)) splitSources.set(file, redact(sourceText(file) ?? "").split(/\r\n?|\n/));
      const text = splitSources.get(file)?.[line - 1];
      return text ? [[`${file}:${line}`, clip(text, MAX_SOURCE_LINE)]] : [];
    }),
  );
}
