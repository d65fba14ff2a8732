import type { EvalResult, StoredResult, TimingNode } from "./result.ts";
import { sumKnown } from "./usage.ts";

export function agentMsIn({ durationMs, waitedMs = 0 }: TimingNode): number {
  return Math.max(0, durationMs - waitedMs);
}

/** The agent's time in each turn, by the turn's label. The turns of a replay take none, so it has its original's. */
export function turnTimesOf({ original, phases }: StoredResult): Record<string, number> | undefined {
  return original ? original.turnMs : Object.fromEntries(turnsIn(phases).map((turn) => [turn.label, agentMsIn(turn)]));
}

/** The sum of its turns: no judge, sandbox or queue. Unknown for an attempt with no turn. */
export function agentMsOf({
  agentMs,
  original,
  phases,
}: StoredResult & Pick<EvalResult, "agentMs">): number | undefined {
  return agentMs ?? sumKnown(original ? Object.values(original.turnMs ?? {}) : turnsIn(phases).map(agentMsIn));
}

function turnsIn(phases: StoredResult["phases"] = []): TimingNode[] {
  const turns: TimingNode[] = [];
  for (const { children = [] } of phases) for (const node of children) if (node.kind === "turn") turns.push(node);
  return turns;
}
