import type { EvalDef } from "./definitions.ts";

/** For an eval made from one row or task of a larger source: only its own share of that source is its input. */
export interface Origin {
  /** Hashes of the eval's own data, keyed by what a rerun names as changed, such as `row 7 of data.csv`. */
  parts: Record<string, string>;
  /** Absolute paths of the files and folders that `parts` stands in for. */
  replaces: string[];
  /** Hashes of the values that it was made from, wherever they came from. */
  values?(): Record<string, string>;
}

// A symbol key survives `{ ...definition, tags }`, and is no part of the public shape.
const ORIGIN = Symbol("origin");

type WithOrigin = EvalDef & { [ORIGIN]?: Origin };

export function withOrigin(definition: EvalDef, origin: Origin): WithOrigin {
  return { ...definition, [ORIGIN]: origin };
}

export function originOf(definition: Partial<WithOrigin>): Origin | undefined {
  return definition[ORIGIN];
}
