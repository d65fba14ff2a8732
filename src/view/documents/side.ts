import { agentMsOf } from "../../core/agent-time.ts";
import type { AssertionResult, EvalResult } from "../../core/result.ts";
import { metricNameOf } from "../../results/readings.ts";
import type { Side } from "../../results/side.ts";
import { withoutEvalList } from "./attempt.ts";

/** The page compares sides itself, so that an export can compare any two. It needs none of the bulky fields. */
export function toSlimSide(side: Side): Side {
  const results = side.results.map((result) => ({
    ...withoutEvalList(result),
    assertions: scoresOf(result),
    metadata: undefined,
    agentMs: agentMsOf(result),
    phases: undefined,
    diagnostics: undefined,
    coverage: undefined,
    tests: undefined,
    serviceLogs: undefined,
    userSteps: undefined,
  }));
  return { ...side, results };
}

/** All that metrics are read from: the assertions that make one, and those that may have ended the test early. */
function scoresOf(result: EvalResult): AssertionResult[] {
  return result.assertions.flatMap((assertion): AssertionResult | [] => {
    const { name, named, custom, required, optional, severity, loc } = assertion;
    if (!required && metricNameOf(assertion, result) === undefined) return [];
    const heading = { name, named, custom, required, optional, severity, loc };
    return assertion.outcome === "unavailable"
      ? { ...heading, outcome: "unavailable", reason: "" }
      : { ...heading, outcome: assertion.outcome, score: assertion.score };
  });
}
