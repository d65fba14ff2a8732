import { isBrokenOff, standingOf, type StoredResult } from "../core/result.ts";

/** The record of an attempt that was broken off, or that errored before its first turn, says nothing about the agent. */
export function hasNothingToReplay(result: StoredResult): boolean {
  return isBrokenOff(result) || (standingOf(result) === "unknown" && !result.hasEvents);
}
