import * as Effect from "effect/Effect";
import { messageOf, UsageError } from "../core/errors.ts";
import { projectPath } from "../core/location.ts";
import { redact } from "../core/redact.ts";
import { standingOf, type EvalResult, type ExperimentRunInfo, type StoredResult } from "../core/result.ts";
import { clip } from "../core/text.ts";
import { RESULTS_DIR } from "../results/format.ts";
import type { StoredAttempt } from "../results/history.ts";
import { carried, openSnapshot, storableResult, type Entry, type SnapshotWriter } from "../results/snapshot-writer.ts";
import { toStorable } from "../results/storable.ts";
import type { WriterThread } from "../results/writer-thread.ts";
import { sourceText, type AttemptRecord } from "./attempt/record.ts";
import type { FinishedAttempt } from "./events.ts";
import type { Experiment } from "./experiment.ts";
import type { Announcer } from "./services.ts";

const MAX_SOURCE_LINE = 300;

export interface SinkOptions {
  info: ExperimentRunInfo;
  startedAt: string;
  name: Parameters<typeof openSnapshot>[1]["name"];
  /** How many attempts are planned. */
  total: number;
  /** False for attempts that must never mix with real results. */
  persist: boolean;
  thread: WriterThread | undefined;
}

/** Where one experiment's results go. A write that fails is announced, and its result is still reported. */
export class ResultSink {
  /** Nothing more can be stored, so nothing more should be paid for. */
  isBroken = false;
  readonly #writer: SnapshotWriter | undefined;
  readonly #thread: WriterThread | undefined;
  readonly #context: Pick<EvalResult, "experimentId" | "agent" | "model" | "experiment">;
  readonly #announcer: Announcer;

  constructor(experiment: Experiment, { info, persist, total, thread, ...header }: SinkOptions, announcer: Announcer) {
    const identity = { experimentId: experiment.id, agent: experiment.agent.name, model: experiment.model };
    this.#announcer = announcer;
    this.#thread = thread;
    const context = toStorable({ ...identity, experiment: { ...info, selectedEvalIds: [] } }).value;
    this.#context = { ...context, experimentId: experiment.id };
    if (!persist) return;
    try {
      this.#writer = openSnapshot(RESULTS_DIR, { ...identity, ...header, experiment: info });
      this.#writer.expect(total);
    } catch (cause) {
      throw new UsageError(messageOf(cause), `No attempt was started, since ${RESULTS_DIR} could not take its result.`);
    }
    announcer.emit({ type: "snapshot", experimentId: experiment.id, dir: projectPath(this.#writer.dir) });
  }

  /** For a verdict that must be safe before a teardown, or that replaces the stored one. */
  storeNow({ result, evidence }: AttemptRecord): FinishedAttempt {
    const stored = this.#writing((writer) => writer.write(result, evidence));
    return this.#finished(stored ?? storableResult(result), false);
  }

  /** Ends when the attempt is on the disk. */
  store({ result, evidence }: AttemptRecord): Effect.Effect<FinishedAttempt> {
    return Effect.callback((resume) => {
      const entry = this.#writing((writer) => writer.entryOf(result, evidence));
      const finished = this.#finished(entry?.result ?? storableResult(result), false);
      this.#put(entry, () => resume(Effect.succeed(finished)));
    });
  }

  /** The attempt is safe in its own snapshot, so it can be reported before it is listed in this one. */
  carry(stored: StoredAttempt): FinishedAttempt {
    const entry = carried(stored);
    this.#put(entry);
    return this.#finished({ ...entry.result, locator: stored.locator }, true);
  }

  /** Ends when all that was carried is on the disk. */
  caughtUp(): Effect.Effect<void> {
    return Effect.uninterruptible(Effect.promise(async () => this.#thread?.idle()));
  }

  finish(): void {
    this.#writing((writer) => writer.finish());
  }

  #put(entry: Entry | undefined, onEnd?: () => void): void {
    if (!entry || !this.#writer) return onEnd?.();
    this.#writer.put(entry, this.#thread, (error) => {
      if (error) this.#break(error);
      onEnd?.();
    });
  }

  #writing<Value>(write: (writer: SnapshotWriter) => Value): Value | undefined {
    try {
      return this.#writer && write(this.#writer);
    } catch (error) {
      this.#break(error);
      return undefined;
    }
  }

  #break(error: unknown): void {
    if (!this.isBroken) this.#announcer.notice("error", "results-unwritable", messageOf(error));
    this.isBroken = true;
  }

  #finished(result: StoredResult, reused: boolean): FinishedAttempt {
    const sourceLines = standingOf(result) === "pass" ? undefined : sourceLinesOf(result);
    return { result: { ...result, ...this.#context }, reused, sourceLines };
  }
}

const splitSources = new Map<string, string[] | undefined>();

function sourceLinesOf({ assertions, error }: StoredResult): Record<string, string> {
  const places = [error, ...assertions.filter(({ outcome }) => outcome !== "passed")].flatMap(
    (each) => each?.loc ?? [],
  );
  return Object.fromEntries(
    places.flatMap(({ file, line }) => {
      if (!splitSources.has(file)) splitSources.set(file, redact(sourceText(file) ?? "").split(/\r\n?|\n/));
      const text = splitSources.get(file)?.[line - 1];
      return text ? [[`${file}:${line}`, clip(text, MAX_SOURCE_LINE)]] : [];
    }),
  );
}
