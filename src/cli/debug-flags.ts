import { UsageError } from "../core/errors.ts";
import type { RunOptions } from "../runner/options.ts";
import { numberFlag } from "./flags.ts";

/** Replaces every timeout under a debugger. It is finite because a cloud sandbox must be given a lifetime. */
const WHILE_DEBUGGING_MS = 12 * 3_600_000;

export const debugFlags = {
  inspect: {
    type: "string",
    coerce: (port: string) => toPort("--inspect", port),
    describe: "Run again with timeouts off, for a debugger to attach (=port for another than 9229)",
  },
  "inspect-brk": {
    type: "string",
    coerce: (port: string) => toPort("--inspect-brk", port),
    describe: "Likewise, but wait for the debugger and stop as each test begins",
  },
} as const;

export const watchFlags = {
  watch: { type: "boolean", describe: "Stay, and run again what a saved file affects" },
  "watch-budget": {
    ...numberFlag("watch-budget", "Ask before a run that is expected to cost more US dollars than this"),
    defaultDescription: "0.50",
  },
} as const;

/** An attempt that was stepped through, and perhaps altered, must not count. */
export function debugOptions(
  { inspect, inspectBrk }: { inspect?: number; inspectBrk?: number },
  maxConcurrency = 1,
): Partial<RunOptions> {
  const port = inspectBrk ?? inspect;
  if (port === undefined) return {};
  const debug = { port, breaks: inspectBrk !== undefined };
  return { debug, timeoutMs: WHILE_DEBUGGING_MS, maxConcurrency, force: true, retry: true };
}

function toPort(flag: string, text: string): number {
  if (/^\d+$/.test(text) && Number(text) < 65_536) return Number(text);
  throw new UsageError(`${flag} is "${text}", and must be a port, such as ${flag}=9230`);
}
