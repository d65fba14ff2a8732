/** The two-sided 95% point of the normal distribution. */
export const Z = 1.959963984540054;

export type Interval = [low: number, high: number];

/** The attempts of one eval that say something about the agent. */
export interface Trials {
  passes: number;
  attempts: number;
}

export function mean(values: readonly number[]): number {
  return sum(values) / values.length;
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** Unlike `Math.min(...values)`, it takes a list of any length. */
export function extremesOf(values: readonly number[]): Interval {
  return [values.reduce((a, b) => Math.min(a, b), Infinity), values.reduce((a, b) => Math.max(a, b), -Infinity)];
}

export function rateOf({ passes, attempts }: Trials): number {
  return passes / attempts;
}

/** Wilson's score interval. `size` need not be whole. */
export function wilson(rate: number, size: number): Interval {
  const pull = (Z * Z) / size;
  const centre = (rate + pull / 2) / (1 + pull);
  const halfWidth = Math.sqrt(pull * rate * (1 - rate) + (pull * pull) / 4) / (1 + pull);
  return [rate === 0 ? 0 : centre - halfWidth, rate === 1 ? 1 : centre + halfWidth];
}
