import type { SubagentCall, ToolCall } from "../core/calls.ts";
import type { ToolStatus } from "../core/events.ts";
import { deepEqual } from "./deep-equal.ts";
import { contains } from "./describe.ts";

export interface ToolMatch {
  /** Each listed key is compared with the call's: a value, a RegExp, a predicate, or an object of these. */
  input?: Record<string, unknown>;
  /** Exactly this many calls. Without it, at least one. */
  count?: number;
  status?: ToolStatus;
}

export interface SubagentMatch {
  count?: number;
  status?: "completed" | "failed";
  remoteUrl?: string | RegExp;
}

export function hasName(call: ToolCall, name: string): boolean {
  return call.name === name || call.originalName === name;
}

export function toolFits(call: ToolCall, name: string, match: ToolMatch = {}): boolean {
  return (
    hasName(call, name) &&
    (match.status === undefined || call.status === match.status) &&
    Object.entries(match.input ?? {}).every(([key, expected]) => fits(memberOf(call.input, key), expected))
  );
}

export function subagentFits(call: SubagentCall, name: string, match: SubagentMatch = {}): boolean {
  return (
    call.name === name &&
    (match.status === undefined || call.status === match.status) &&
    (match.remoteUrl === undefined || fits(call.remoteUrl, match.remoteUrl))
  );
}

function fits(actual: unknown, expected: unknown): boolean {
  if (expected instanceof RegExp) {
    return actual !== undefined && contains(typeof actual === "string" ? actual : JSON.stringify(actual), expected);
  }
  if (typeof expected === "function") return isTruthy(expected(actual));
  if (typeof expected !== "object" || expected === null) return actual === expected;
  if (typeof actual !== "object" || actual === null) return false;
  if (expected instanceof Date || expected instanceof Set || expected instanceof Map)
    return deepEqual(actual, expected);
  return Object.entries(expected).every(([key, member]) => fits(memberOf(actual, key), member));
}

function memberOf(owner: unknown, key: string): unknown {
  return typeof owner === "object" && owner !== null && Object.hasOwn(owner, key) ? Reflect.get(owner, key) : undefined;
}

function isTruthy(answer: unknown): boolean {
  if (answer instanceof Promise) throw new TypeError("a predicate in a tool match must not be async");
  return Boolean(answer);
}
