import { callerLocation } from "../core/location.ts";
import { scopedChecks as checks } from "../scoring/scoped-checks.ts";
import type { Scope, ScopedCheck } from "../scoring/scope.ts";
import type { AssertionHandle } from "../scoring/assertion.ts";
import type { ScopedAssertions } from "./context-types.ts";
import type { Recording } from "./recording.ts";

/** Called as an assertion is recorded. What it returns is called at scoring time. */
export type ScopeSource = () => () => Scope;

type Bind = <Args extends unknown[]>(make: (...args: Args) => ScopedCheck) => (...args: Args) => AssertionHandle;

export function binder(recording: Recording, source: ScopeSource, isOverWholeAttempt = false): Bind {
  return (make) =>
    function assert(...args) {
      return recording.record({ isOverWholeAttempt, ...make(...args)(source()) }, callerLocation(assert));
    };
}

export function scopedAssertions(
  recording: Recording,
  source: ScopeSource,
  isOverWholeAttempt = false,
): Omit<ScopedAssertions, "judge"> {
  const bind = binder(recording, source, isOverWholeAttempt);
  return {
    succeeded: bind(checks.succeeded),
    parked: bind(checks.parked),
    messageIncludes: bind(checks.messageIncludes),
    calledTool: bind(checks.calledTool),
    notCalledTool: bind(checks.notCalledTool),
    toolOrder: bind(checks.toolOrder),
    usedNoTools: bind(checks.usedNoTools),
    maxToolCalls: bind(checks.maxToolCalls),
    noFailedActions: bind(checks.noFailedActions),
    calledSubagent: bind(checks.calledSubagent),
    loadedSkill: bind(checks.loadedSkill),
    event: bind(checks.event),
    notEvent: bind(checks.notEvent),
    eventOrder: bind(checks.eventOrder),
    eventsSatisfy: bind(checks.eventsSatisfy),
    maxTokens: bind(checks.maxTokens),
    maxCost: bind(checks.maxCost),
    maxDuration: bind(checks.maxDuration),
  };
}
