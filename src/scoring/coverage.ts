import { CHANNELS, type ChannelCoverage, type EvidenceCoverage, type ResolvedCoverage } from "../core/coverage.ts";
import type { Turn } from "../core/turn.ts";

export const TURN_FAILED = "the turn failed";

const RANK: Record<ChannelCoverage["status"], number> = { complete: 3, partial: 2, unknown: 1, unavailable: 0 };

const UNKNOWN: ChannelCoverage = { status: "unknown" };

const CUT_SHORT: ChannelCoverage = { status: "partial", reason: TURN_FAILED };

const AFTER_FAILURE = { events: CUT_SHORT, actions: CUT_SHORT, messages: CUT_SHORT, usage: CUT_SHORT, data: CUT_SHORT };

/** The agent's declaration, lowered by each turn. Every turn has a status, so that channel needs no declaration. */
export function coverageOf(declared: EvidenceCoverage | undefined, turns: readonly Turn[]): ResolvedCoverage {
  const resolved: ResolvedCoverage = {
    events: declared?.events ?? UNKNOWN,
    actions: declared?.actions ?? UNKNOWN,
    messages: declared?.messages ?? UNKNOWN,
    usage: declared?.usage ?? UNKNOWN,
    status: declared?.status ?? { status: "complete" },
    data: declared?.data ?? UNKNOWN,
    ...(declared?.shellStatus && { shellStatus: declared.shellStatus }),
  };
  for (const turn of turns) {
    if (turn.status === "failed") lower(resolved, AFTER_FAILURE);
    if (turn.coverage) lower(resolved, turn.coverage);
  }
  return resolved;
}

const KEYS = [...CHANNELS, "shellStatus"] as const;

function lower(coverage: ResolvedCoverage, limits: Partial<ResolvedCoverage>): void {
  for (const key of KEYS) {
    const limit = limits[key];
    if (limit) coverage[key] = worse(coverage[key] ?? limit, limit);
  }
}

export function worse(a: ChannelCoverage, b: ChannelCoverage): ChannelCoverage {
  return RANK[b.status] < RANK[a.status] ? b : a;
}
