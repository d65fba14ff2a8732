import type { EvalDef } from "../../../authoring/definitions.ts";
import { copyData, hashData } from "../../../core/data.ts";
import { currentOwner } from "../../code-owner.ts";

interface Source<Row> {
  row: Row;
  /** A copy from before any of the user's code had the row. */
  pristine: Row;
  define(row: Row): EvalDef;
}

/**
 * Keeps one attempt's changes to a row from the others. The row is held by the functions that were made from it, so an
 * attempt that finds it changed, or in use, gets new functions, made from a copy.
 */
export function withOwnRow<Row>(original: EvalDef, { row, pristine, define }: Source<Row>): EvalDef {
  let byAttempt: WeakMap<object, EvalDef> | undefined;
  let holder: object | undefined;
  let asDefined: string | undefined;

  function own(): EvalDef {
    const attempt = currentOwner()?.attempt ?? original;
    const known = (byAttempt ??= new WeakMap()).get(attempt);
    if (known) return known;
    const now = hashData(row);
    const isFree = !holder && now === (asDefined ??= now);
    if (isFree) holder = attempt;
    const made = isFree ? original : define(copyData(pristine));
    byAttempt.set(attempt, made);
    return made;
  }

  const test: EvalDef["test"] = async (t) => {
    try {
      await own().test(t);
    } finally {
      if (own() === original) holder = undefined;
    }
  };
  return {
    ...original,
    ...(typeof original.test === "function" && { test }),
    ...(typeof original.setup === "function" && { setup: (sandbox, ctx) => own().setup?.(sandbox, ctx) }),
    ...(typeof original.solution === "function" && { solution: (input, ctx) => own().solution?.(input, ctx) }),
  };
}
