import type { Blame } from "../../core/errors.ts";
import { blameOf, type StoredResult } from "../../core/result.ts";

const MORE_TIME = "raise `timeoutMs` in the eval or the experiment, or run with `--timeout`";

const BY_BLAME: Record<Blame, string> = {
  agent: "This counts as a failure of the agent. The conversation shows what it did.",
  eval: "Correct the eval, and run it again. Until then the pass rate leaves this attempt out.",
  judge: "Check the judge's settings with `niceeval doctor`, and run again.",
  infrastructure: "Put right what the message names, and run again. Until then the pass rate leaves this attempt out.",
};

/** What the reader can do about an attempt that errored. */
export function remedyFor(result: StoredResult): string | undefined {
  const [code, phase, blame] = [result.error?.code, result.error?.phase, blameOf(result)];
  if (code === "timeout" && phase !== "sandbox.prepare")
    return `If the work needs longer, ${MORE_TIME}. The timings show where the time went.`;
  if (code === "judge-timeout" || code === "judge-unanswered")
    return `Run again: only the judge is asked, and not the agent. If the judge needs longer, ${MORE_TIME}.`;
  return blame && BY_BLAME[blame];
}
