import { ServiceFault, type Setback } from "../../models/failure.ts";
import type { Attempt } from "./context.ts";

/** The rate limit or overload that broke the attempt off, if one did. */
export function setbackOf({ journal }: Attempt): Setback | undefined {
  const setbacks = journal.failures.map(({ fault }) => (fault instanceof ServiceFault ? fault.setback : undefined));
  return setbacks.find((setback) => setback?.isOverload);
}

/** An attempt that has failed a gate has its verdict, and another try could only raise the pass rate. */
export function mayRestart(attempt: Attempt): boolean {
  const { planned, journal } = attempt;
  const isUndecided = journal.findings.grading?.error?.blame === "infrastructure";
  return isUndecided && planned.experiment.definition.restarts !== false && setbackOf(attempt) !== undefined;
}
