import type { Blame } from "../core/errors.ts";

/** What is known of an error. */
export interface Cause {
  code: string;
  /** Tells apart the errors of one code that have different causes. */
  kind?: string;
  /** What the attempt was waiting for. */
  phase: string;
  /** For a timeout: synchronous code kept holding up the process. */
  stalled?: boolean;
}

export const SERVICE_DIED = "service-died";

/** By `code` or `code:kind`. Any other error is the eval's while its own code runs, and else the infrastructure's. */
const CODES: Record<Blame, string[]> = {
  agent: [
    "turn-failed",
    "input-request-mismatch",
    "output-too-large",
    "evidence-cut",
    "diff-too-large",
    "workspace-unreadable",
    "workspace-too-large",
    "file-too-large:as-text",
    "sandbox-io:agent-obstacle",
    "file-missing:agent-obstacle",
    "no-tests:broken-by-agent",
  ],
  eval: [
    "evidence-cut:own-command",
    "diff-too-large:before-turn",
    "workspace-unreadable:before-turn",
    "file-missing",
    "file-too-large",
    "path-outside-workspace",
    "replay-incomplete",
    "no-sandbox",
    "sandbox-required",
    "sandbox-unsupported",
    "sandbox-io:wrong-path",
    "image-build-failed",
    "agent-setting-unsupported",
    "package-missing",
    "approval-unanswered",
    "input-unsupported",
    "solution-failed",
    "process-exit",
    "process-chdir",
  ],
  judge: [
    "judge-unanswered",
    // A simulated user runs on the judge's settings.
    ...["timeout", "request-failed", "answer-invalid", "model-unresolved", "key-unresolved", "url-invalid"].flatMap(
      (code) => [`judge-${code}`, `user-${code}`],
    ),
  ],
  infrastructure: [
    "sandbox-lost",
    "sandbox-io",
    "sandbox-create-failed",
    "experiment-fatal",
    "runner-crashed",
    SERVICE_DIED,
    "fixture-setup-failed:install",
  ],
};

const BY_CODE = new Map(
  (["agent", "eval", "judge", "infrastructure"] as const).flatMap((blame) => CODES[blame].map((code) => [code, blame])),
);

/** The one place where blame is chosen. An adapter returns a failed turn for the agent's own failure, and throws for any other. */
export function blameFor({ code, kind, phase, stalled }: Cause): Blame {
  if (kind === "shortage") return "infrastructure";
  if (code === "timeout" && stalled) return "eval";
  if (code === "timeout" && phase === "agent.run") return "agent";
  const known = BY_CODE.get(`${code}:${kind}`) ?? BY_CODE.get(code);
  return known ?? (phase.startsWith("eval.") || phase === "scoring.evaluate" ? "eval" : "infrastructure");
}
