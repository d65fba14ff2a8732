import { printable } from "../core/text.ts";
import type { Comparison } from "../results/comparison.ts";
import type { RunEvent } from "../runner/events.ts";
import type { RunReport } from "../runner/report/report.ts";
import { comparisonLines } from "./comparison.ts";
import { humanEvent, humanLive, humanSummary } from "./human.ts";
import { LiveRegion } from "./live-region.ts";
import { write, writeLines, type Output } from "./output.ts";
import { agentSummary, ciSummary, heartbeat, plainEvent, type PlainProfile } from "./plain.ts";
import { Progress } from "./progress.ts";
import { plain, styleFor } from "./style.ts";

const FRAME_MS = 100;
const HEARTBEAT_MS: Record<PlainProfile, number> = { ci: 60_000, agent: 30_000 };
const CI_VARIABLES =
  "CI GITHUB_ACTIONS GITLAB_CI CIRCLECI TRAVIS BUILDKITE JENKINS_URL TEAMCITY_VERSION APPVEYOR TF_BUILD";

export type OutputProfile = "auto" | "human" | PlainProfile;

export interface TerminalReporter {
  onEvent(event: RunEvent): void;
  /** Shows whole lines that the user's own code wrote. */
  print(text: string, stream: "stdout" | "stderr"): void;
  finish(report: RunReport, comparisons?: readonly Comparison[]): void;
  /** Restores the terminal, for a run that could not start. */
  close(): void;
}

export function createTerminalReporter(output: OutputProfile): TerminalReporter {
  const profile = output === "auto" ? detectProfile() : output;
  return profile === "human" ? humanReporter() : plainReporter(profile);
}

function detectProfile(): "human" | PlainProfile {
  if (process.stderr.isTTY) return "human";
  const isSet = (name: string): boolean => !["", "0", "false"].includes(process.env[name]?.toLowerCase() ?? "");
  return CI_VARIABLES.split(" ").some(isSet) ? "ci" : "agent";
}

/** Progress goes to stderr, and the summary to stdout. */
function humanReporter(): TerminalReporter {
  const { stdout, stderr } = process;
  const style = styleFor(stderr);
  const progress = new Progress();
  const region = new LiveRegion(stderr);
  let isLive = stderr.isTTY && process.env.TERM !== "dumb";
  let isRedrawDue = false;

  function redraw(): void {
    isRedrawDue = false;
    if (isLive) region.draw(humanLive(progress, style, stderr.rows || 24));
  }

  /** The region comes back once for a whole burst of lines. */
  function show(stream: Output, text: string): void {
    region.erase();
    write(stream, text);
    if (isLive && !isRedrawDue) setImmediate(redraw);
    isRedrawDue = true;
  }

  const timer = setInterval(redraw, FRAME_MS).unref();

  function close(): void {
    isLive = false;
    clearInterval(timer);
    region.erase();
  }

  return {
    onEvent(event) {
      progress.apply(event);
      const lines = humanEvent(event, progress, style);
      if (lines.length > 0) show(stderr, `${lines.join("\n")}\n`);
    },
    print: (text, stream) => show(process[stream], wholeLines(text)),
    finish(report, comparisons = []) {
      close();
      writeLines(stdout, humanSummary(report, comparisons, styleFor(stdout)));
    },
    close,
  };
}

function plainReporter(profile: PlainProfile): TerminalReporter {
  const stream = profile === "ci" ? process.stdout : process.stderr;
  const progress = new Progress();
  const timer = setInterval(() => writeLines(stream, [heartbeat(profile, progress)]), HEARTBEAT_MS[profile]).unref();
  return {
    onEvent(event) {
      progress.apply(event);
      const lines = plainEvent(profile, event, progress);
      if (lines.length === 0) return;
      writeLines(stream, lines);
      timer.refresh();
    },
    // Programs read stdout, so nothing of the user's goes there.
    print: (text) => write(process.stderr, wholeLines(text)),
    finish(report, comparisons = []) {
      clearInterval(timer);
      const compared = comparisons.flatMap((comparison) => comparisonLines(comparison, plain));
      writeLines(process.stdout, (profile === "ci" ? ciSummary : agentSummary)(report, compared));
    },
    close: () => clearInterval(timer),
  };
}

/** Evals print what agents say, so colours are dropped and other control codes written out. */
function wholeLines(text: string): string {
  return printable(text.replace(/\x1b\[[\d;]*m/g, "")).replace(/\n?$/, "\n");
}
