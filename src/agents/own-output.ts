/** Where an agent's context takes what its CLI prints, for a task whose tests read that. It is no part of the public API. */
export const OWN_OUTPUT: unique symbol = Symbol.for("niceeval.own-output");

export interface TakesOwnOutput {
  [OWN_OUTPUT]?: (chunk: string) => void;
}

export function noteOwnOutput(ctx: TakesOwnOutput & { signal: AbortSignal }, chunk: string): void {
  ctx[OWN_OUTPUT]?.(chunk);
}
