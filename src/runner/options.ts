import type { Selection } from "../project/select.ts";

export type KeepMode = "failed" | "all";

export interface Shard {
  /** From 1. */
  index: number;
  count: number;
}

/** What the command line and the environment say. These beat the project's own settings. */
export interface RunOptions extends Selection {
  /** Under `exp`, early exit is on by default and one passing attempt passes an eval. */
  command: "run" | "exp";
  runs?: number;
  maxConcurrency?: number;
  timeoutMs?: number;
  budget?: number;
  earlyExit?: boolean;
  strict?: boolean;
  force?: boolean;
  /** Its attempts are stored, but no rate counts them and no run reuses them. */
  retry?: boolean;
  debug?: { port: number; breaks: boolean };
  /** In watch mode: nothing starts if the plan is expected to cost more. */
  askAboveUSD?: number;
  /** The gate is on a pass rate, which early exit would inflate. */
  needsRate?: boolean;
  /** What `--metric` names, which a stored baseline must have. */
  metrics?: string[];
  /** The name of a baseline that has no usable results yet, and so must be among the experiments that run. */
  pendingBaseline?: string;
  /** `sameRun` are the arguments that another run needs to reuse these attempts. */
  stopWhenSure?: { baseline: string; margin?: number; require?: "no-worse"; sameRun: string[] };
  keep?: KeepMode;
  shard?: Shard;
  /** Replays grade a record even when it is not exact. */
  allowIncomplete?: boolean;
  /** The replay is only to rebuild this attempt's workspace, up to the end of a turn or of the eval. */
  restore?: { locator: string; turn?: string };
}
