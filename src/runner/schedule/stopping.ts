import type { AssertionResult } from "../../core/result.ts";
import { ServiceFault } from "../../models/failure.ts";
import { LASTING } from "../../scoring/judge/session.ts";
import type { Failure } from "../attempt/failure.ts";
import type { PlannedAttempt } from "../plan/plan.ts";
import type { RunServices } from "../services.ts";
import type { Pace } from "./pace.ts";

export function paceOf({ planned }: { planned: PlannedAttempt }, { paces }: RunServices): Pace {
  const pace = paces.get(planned.experiment.id);
  if (!pace) throw new Error(`${planned.experiment.id} is no part of this run`);
  return pace;
}

/**
 * After a lasting failure of a model service, no further turn is paid for. If it is a judge's, that goes for every
 * experiment that needs the same judge. `givenUp` says why the agent's own service is no longer waited for.
 */
export function stopIfLasting(
  { planned }: { planned: PlannedAttempt },
  { paces, notice }: RunServices,
  { assertions }: { assertions: readonly AssertionResult[] },
  failures: readonly Failure[] = [],
  givenUp?: string,
): void {
  const ofAgent = failures.find(({ fault }) => fault instanceof ServiceFault && (fault.fatal || givenUp))?.message;
  const ofUser = failures.find(({ ending, fault }) => fault?.fatal && ending.code.startsWith("user-"))?.message;
  const [ofJudge] = assertions.flatMap((each) =>
    each.outcome === "unavailable" && each.kind === LASTING && !each.optional ? each.reason : [],
  );
  const cause = (ofAgent && [ofAgent, givenUp].filter(Boolean).join("; ")) ?? ofUser ?? ofJudge;
  if (cause === undefined) return;
  // An assertion may name a model of its own, which other experiments need not use.
  const isShared = !ofAgent && !ofUser && assertions.every(({ question }) => !question?.model);
  for (const [id, pace] of paces) {
    const isHit = id === planned.experiment.id || (isShared && pace.judges.has(planned.inputs.judge));
    if (!isHit || pace.stoppedBy !== undefined) continue;
    pace.stop(cause);
    notice("error", "experiment-stopped", `${id} stops here: ${cause}`);
  }
}
