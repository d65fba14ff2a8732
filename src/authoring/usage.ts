import { sumUsage, type Usage } from "../core/usage.ts";
import type { Unavailable } from "../scoring/assertion.ts";
import type { PlayedTurn, Recording } from "./recording.ts";

const unknowns = new WeakSet<object>();

/** Where the agent reported none, the counts are NaN, which is a number and is within no limit. */
export function usageOf(turns: readonly PlayedTurn[], recording: Recording): Usage {
  const usage = turns.length === 0 ? { inputTokens: 0, outputTokens: 0 } : sumUsage(turns.map((turn) => turn.usage));
  if (usage) return usage;
  const read = (): number => {
    recording.lastUnknownCountAt = recording.checks.length;
    return NaN;
  };
  const unknown = {
    get inputTokens() {
      return read();
    },
    get outputTokens() {
      return read();
    },
  };
  unknowns.add(unknown);
  return unknown;
}

/** Why a check of this value can have no answer, if it is an unknown count or was just worked out from one. */
export function unknownCountIn(value: unknown, recording: Recording): Unavailable | undefined {
  const { lastUnknownCountAt: readAt, checks } = recording;
  const isDerived = (typeof value === "number" || typeof value === "boolean") && readAt === checks.length;
  const isUnknown = isDerived || (readAt !== undefined && Number.isNaN(value)) || unknowns.has(Object(value));
  const detail = "No turn of the agent reported `usage`.";
  return isUnknown ? { code: "evidence-unavailable", reason: "usage-unknown", detail } : undefined;
}
