import { decideVerdict } from "../../scoring/verdict.ts";
import type { Attempt } from "./context.ts";
import type { AttemptRecord } from "./record.ts";

const UNAWAITED = "an assertion or a turn came after test() had ended. Await the work that makes it";

/**
 * Takes back a pass if the eval goes on after `test()` has returned, as with `forEach(async …)`. The pass has been
 * reported by then, so the run gets a fault, and `replace` gets an errored record that will not be reused.
 */
export function watchForLateAssertions(
  { journal: { recording }, services }: Attempt,
  record: AttemptRecord,
  replace: (record: AttemptRecord) => void,
): void {
  const { result } = record;
  if (result.verdict !== "passed" || services.options.restore) return;
  const retract = (): void => {
    recording.onStep = undefined;
    const loc = recording.checks[result.assertions.length]?.loc;
    const ending = { code: "late-assertion", phase: "eval.run", message: UNAWAITED, loc };
    replace({ ...record, result: { ...result, ...decideVerdict({ endings: [ending], assertions: [] }) } });
    const place = loc ? ` (${loc.file}:${loc.line})` : "";
    services.notice("error", "late-fault", `${result.id} has not passed: ${UNAWAITED}${place}`);
  };
  const isUngraded =
    recording.checks.length > result.assertions.length || recording.turns.some((turn) => turn.unfinished);
  if (isUngraded) retract();
  else recording.onStep = retract;
}
