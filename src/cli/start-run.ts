import { UsageError } from "../core/errors.ts";
import type { ExitCode } from "../core/exit-codes.ts";
import type { RunJob } from "./protocol.ts";
import type { Reporting } from "./supervisor/reported-job.ts";

interface Flags {
  watch?: boolean;
  watchBudget?: number;
  dry?: boolean;
  shard?: unknown;
  stopWhenSure?: boolean;
  failed?: boolean;
  inspect?: number;
  inspectBrk?: number;
  minPassRate?: number;
  minScore?: unknown;
  baseline?: string;
}

/** For `run` and `replay`, before anything is read. */
export function refuseClashes(flags: Flags): void {
  const given = (names: Record<string, unknown>): string | undefined =>
    Object.keys(names).find((name) => names[name] !== undefined && names[name] !== false);
  const refuse = (one: string | undefined, other: string | undefined, reason: string): void => {
    if (one && other)
      throw new UsageError(`--${one} cannot be used with --${other}: ${reason}`, "Leave out one of them.");
  };
  const { watch, dry, shard, failed, inspect, baseline } = flags;
  const debug = given({ inspect, "inspect-brk": flags.inspectBrk });
  const gate = given({ "min-pass-rate": flags.minPassRate, "min-score": flags.minScore, baseline });
  refuse(given({ failed }), gate, "evals that are chosen for having failed give no fair rate");
  refuse(debug, gate, "attempts under a debugger count toward no rate");
  refuse(given({ failed }) ?? debug, given({ shard }), "shards are parts of one counted run");
  refuse(given({ watch }), given({ dry, shard, "stop-when-sure": flags.stopWhenSure }) ?? debug, "that is for one run");
  if (flags.watchBudget !== undefined && !watch) throw new UsageError("--watch-budget needs --watch", "Add --watch.");
}

export async function startRun(job: RunJob, reporting: Reporting & Flags): Promise<ExitCode> {
  if (reporting.watch) return (await import("./watch/loop.ts")).watchJob(job, reporting, reporting.watchBudget);
  return (await import("./supervisor/reported-job.ts")).runReportedJob(job, reporting);
}
