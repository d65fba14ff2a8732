import { messageOf } from "../../core/errors.ts";
import type { Phase, StoredResult } from "../../core/result.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { reopenSnapshot } from "../../results/snapshot-writer.ts";
import type { RunEvent } from "../../runner/events.ts";
import type { RunFold } from "../../runner/fold.ts";
import { describeCrash, suspectsOf } from "./suspects.ts";
import type { Crash } from "./supervise.ts";
import type { InFlight } from "./watch.ts";

/** An attempt in one of these has been graded, and its result is already stored. */
const AFTER_GRADING = new Set<Phase>([
  "eval.teardown",
  "agent.teardown",
  "sandbox.teardown",
  "sandbox.suspend",
  "sandbox.stop",
]);

/** Stores a result for each attempt that went down with the worker, and gives the events that it could not. */
export function* recordCrash(crash: Crash, fold: RunFold): Generator<RunEvent> {
  const suspects = suspectsOf(crash);
  for (const { experimentId, dir } of fold.snapshots) {
    const lost = crash.inFlight.filter(
      (attempt) => attempt.experimentId === experimentId && !AFTER_GRADING.has(attempt.phase),
    );
    const { agent = "", model } = fold.run?.experiments.find(({ id }) => id === experimentId) ?? {};
    const results = lost.map((attempt) => resultOf(attempt, crash, suspects.includes(attempt)));
    try {
      const writer = results.length > 0 ? reopenSnapshot(RESULTS_DIR, dir) : undefined;
      for (const result of results) writer?.write(result, { events: [], turns: [], sources: [] });
    } catch (error) {
      yield { type: "notice", level: "error", code: "results-unwritable", message: messageOf(error) };
    }
    for (const result of results) {
      yield {
        type: "attempt:end",
        locator: result.locator,
        reused: false,
        result: { ...result, experimentId, agent, model },
      };
    }
  }
}

function resultOf(attempt: InFlight, crash: Crash, isSuspect: boolean): StoredResult & { locator: string } {
  const { evalId: id, locator, startedAt, phase } = attempt;
  const isBlocker = isSuspect && crash.kind === "stuck";
  return {
    id,
    locator,
    attempt: attempt.attempt,
    verdict: "errored",
    startedAt: new Date(startedAt).toISOString(),
    durationMs: Date.now() - startedAt,
    assertions: [],
    error: {
      code: isBlocker ? "timeout" : "runner-crashed",
      blame: isBlocker ? "eval" : "infrastructure",
      phase,
      message: describeCrash(crash),
    },
  };
}
