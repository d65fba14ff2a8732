import { messageOf } from "../../core/errors.ts";
import type { StoredResult } from "../../core/result.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { reopenSnapshot } from "../../results/snapshot-writer.ts";
import { openStore } from "../../results/store.ts";
import type { RunEvent } from "../../runner/events.ts";
import type { RunFold } from "../../runner/report/fold.ts";
import { decideVerdict } from "../../scoring/verdict.ts";
import { describeCrash, suspectsOf } from "./suspects.ts";
import type { Crash } from "./supervise.ts";
import type { InFlight } from "./monitor.ts";

/**
 * Stores an errored result for each attempt that the crash cut off, and yields the events that the worker could not
 * send.
 */
export function* recordCrash(crash: Crash, fold: RunFold): Generator<RunEvent> {
  for (const { experimentId, dir } of fold.snapshots) {
    const inFlight = crash.inFlight.filter((attempt) => attempt.experimentId === experimentId);
    if (inFlight.length === 0) continue;
    const { agent = "", model } = fold.run?.experiments.find(({ id }) => id === experimentId) ?? {};
    try {
      for (const [locator, result] of resultsAfterCrash(inFlight, crash, dir)) {
        yield { type: "attempt:end", locator, reused: false, result: { ...result, experimentId, agent, model } };
      }
    } catch (error) {
      yield { type: "notice", level: "error", code: "results-unwritable", message: messageOf(error) };
    }
  }
}

/** An attempt that was in its teardown, or had just ended, has its result stored already. */
function* resultsAfterCrash(inFlight: InFlight[], crash: Crash, dir: string): Generator<[string, StoredResult]> {
  const store = openStore(dir, () => {});
  const stored = new Map(
    store.snapshots.flatMap((snapshot) => store.attemptsIn(snapshot)).map(({ locator, result }) => [locator, result]),
  );
  const [writer, suspects] = [reopenSnapshot(RESULTS_DIR, dir), suspectsOf(crash)];
  for (const attempt of inFlight) {
    const lost = (): StoredResult =>
      writer.write(resultOf(attempt, crash, suspects.includes(attempt)), { events: [], turns: [], sources: [] });
    yield [attempt.locator, stored.get(attempt.locator) ?? lost()];
  }
}

function resultOf(attempt: InFlight, crash: Crash, isSuspect: boolean): StoredResult {
  const { evalId: id, locator, startedAt, phase } = attempt;
  const isBlocker = isSuspect && crash.kind === "stuck";
  const ending = {
    code: isBlocker ? "timeout" : "runner-crashed",
    stalled: isBlocker,
    phase,
    message: describeCrash(crash),
  };
  return {
    id,
    locator,
    attempt: attempt.attempt,
    startedAt: new Date(startedAt).toISOString(),
    durationMs: Date.now() - startedAt,
    assertions: [],
    ...decideVerdict({ endings: [ending], assertions: [] }),
  };
}
