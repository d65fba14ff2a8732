import type { Trials } from "./interval.ts";

/** The chance that at least one of k attempts passes. Needs at least k attempts. */
export function passAtK({ passes, attempts }: Trials, k: number): number {
  return 1 - allDrawnFrom(attempts - passes, attempts, k);
}

/** The chance that all of k attempts pass. Needs at least k attempts. */
export function passPowerK({ passes, attempts }: Trials, k: number): number {
  return allDrawnFrom(passes, attempts, k);
}

/** C(part, k) / C(whole, k), as a product that cannot overflow. */
function allDrawnFrom(part: number, whole: number, k: number): number {
  let chance = 1;
  for (let drawn = 0; drawn < k; drawn++) chance *= Math.max(part - drawn, 0) / (whole - drawn);
  return chance;
}
