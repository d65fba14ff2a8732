import type { AttemptError } from "../../core/result.ts";
import type { AttemptRecord } from "./record.ts";
import type { Attempt } from "./state.ts";

const UNAWAITED = "an assertion or a turn came after test() had ended. Await the work that makes it";

/**
 * A pass says nothing if its eval was not done, as with `forEach(async …)`. The attempt has been reported by then, so the
 * run gets a fault, and `replace` gets an errored record that will not be reused.
 */
export function watchForStragglers(
  attempt: Attempt,
  record: AttemptRecord,
  replace: (record: AttemptRecord) => void,
): void {
  const { recording, services } = attempt;
  const { result } = record;
  if (result.verdict !== "passed" || services.options.restore) return;
  const retract = (): void => {
    recording.onStep = undefined;
    const loc = recording.checks[result.assertions.length]?.loc;
    const error: AttemptError = { code: "late-assertion", blame: "eval", phase: "eval.run", message: UNAWAITED, loc };
    replace({ ...record, result: { ...result, verdict: "errored", error } });
    services.notice(
      "error",
      "late-fault",
      `${result.id} has not passed: ${UNAWAITED}${loc ? ` (${loc.file}:${loc.line})` : ""}`,
    );
  };
  const isUngraded =
    recording.checks.length > result.assertions.length || recording.turns.some((turn) => turn.unfinished);
  if (isUngraded) retract();
  else recording.onStep = retract;
}
