import type { Channel, EvidenceCoverage, ResolvedCoverage } from "../core/coverage.ts";
import type { StreamEvent } from "../core/events.ts";
import type { TurnRecord } from "../core/evidence.ts";
import type { Difference } from "../core/result.ts";
import type { Turn } from "../core/turn.ts";
import type { Check, Evaluation, Unavailable } from "./assertion.ts";
import { coverageOf, TURN_FAILED, worse } from "./coverage.ts";

export interface PricedTurn extends Turn, Pick<TurnRecord, "label"> {
  /** As reported, or else estimated. */
  costUSD?: number;
  /** The agent's time. Under a replay, that of the record. */
  agentMs?: number;
}

/** The evidence that an assertion sees: one turn, one conversation or the whole attempt. */
export interface Scope {
  events: readonly StreamEvent[];
  turns: readonly PricedTurn[];
  declared: EvidenceCoverage | undefined;
}

/** What an assertion found in the evidence that there is. */
export interface Finding {
  holds: boolean;
  /** More evidence could not change the answer, so it stands however little the agent can see. */
  settled: boolean;
  expected: string;
  received(): string;
  differences?: Difference[];
}

type Evidence = Channel | "shellStatus";

export type ScopedCheck = (scope: () => Scope) => Check;

export function scopedCheck(
  name: string,
  channel: Evidence | ((scope: Scope) => Evidence),
  find: (scope: Scope) => Finding | Unavailable | Promise<Finding>,
): ScopedCheck {
  return (currentScope) => ({
    name,
    severity: "gate",
    async evaluate(): Promise<Evaluation> {
      const scope = currentScope();
      const finding = await find(scope);
      const isSettled = "holds" in finding && finding.settled;
      const gap = isSettled ? undefined : gapIn(typeof channel === "string" ? channel : channel(scope), scope);
      if (gap) return gap;
      if (!("holds" in finding)) return finding;
      const { holds, expected, differences } = finding;
      return holds ? { score: 1 } : { score: 0, expected, received: finding.received(), differences };
    },
  });
}

/** Undefined if the agent has shown all of that channel. */
export function gapIn(channel: Evidence, scope: Scope): Unavailable | undefined {
  const { status, reason } = channelOf(coverageOf(scope.declared, scope.turns), channel);
  if (status === "complete") return undefined;
  const named = channel === "shellStatus" ? "actions" : channel;
  const text = `coverage:${named}=${status}${reason ? ` (${reason})` : ""}`;
  if (reason === TURN_FAILED) return { reason: text, code: "turn-failed" };
  const detail =
    status === "unknown"
      ? `The agent does not say whether it reports all its ${named}. If it does, give it ` +
        `\`coverage: { ${named}: { status: "complete" } }\`, or \`coverage: completeCoverage\` from niceeval/adapter.`
      : "This agent cannot show all that the assertion needs. Check something else, or add .optional().";
  return { reason: text, code: "evidence-unavailable", detail };
}

function channelOf(coverage: ResolvedCoverage, channel: Evidence): ResolvedCoverage[Channel] {
  return channel === "shellStatus"
    ? worse(coverage.actions, coverage.shellStatus ?? coverage.actions)
    : coverage[channel];
}
