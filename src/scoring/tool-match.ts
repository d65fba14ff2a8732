import type { SubagentCall, ToolCall } from "../core/calls.ts";
import type { ToolStatus } from "../core/events.ts";
import { contains, sameText } from "../core/search.ts";
import { deepEqual, isPlainData } from "./deep-equal.ts";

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

/** `start`: it fits, but for a list that goes on past the expected one. */
type Fit = "whole" | "start" | "none";

const wholeIf = (holds: boolean): Fit => (holds ? "whole" : "none");

export function hasName(call: ToolCall, name: string): boolean {
  return sameText(name, call.name) || sameText(name, call.originalName);
}

export function toolFit(call: ToolCall, name: string, match: ToolMatch = {}): Fit {
  const isCandidate = hasName(call, name) && (match.status === undefined || call.status === match.status);
  return isCandidate ? membersFit(call.input, match.input ?? {}) : "none";
}

export function subagentFits(call: SubagentCall, name: string, match: SubagentMatch = {}): boolean {
  return (
    sameText(name, call.name) &&
    (match.status === undefined || call.status === match.status) &&
    (match.remoteUrl === undefined || fitOf(call.remoteUrl, match.remoteUrl) === "whole")
  );
}

function fitOf(actual: unknown, expected: unknown): Fit {
  if (expected instanceof RegExp) {
    if (actual === undefined) return "none";
    return wholeIf(contains(typeof actual === "string" ? actual : JSON.stringify(actual), expected));
  }
  if (typeof expected === "function") return wholeIf(isTruthy(expected(actual)));
  if (Array.isArray(expected)) {
    if (!Array.isArray(actual)) return "none";
    const fit = membersFit(actual, expected);
    return fit === "whole" && actual.length > expected.length ? "start" : fit;
  }
  if (!isObject(expected) || !isPlainData(expected)) return wholeIf(deepEqual(actual, expected));
  return isObject(actual) ? membersFit(actual, expected) : "none";
}

function membersFit(actual: unknown, expected: object): Fit {
  let worst: Fit = "whole";
  for (const [key, member] of Object.entries(expected)) {
    const fit = fitOf(memberOf(actual, key), member);
    if (fit === "none") return fit;
    if (fit === "start") worst = fit;
  }
  return worst;
}

function memberOf(owner: unknown, key: string): unknown {
  if (!isObject(owner)) return undefined;
  const own = Object.hasOwn(owner, key) ? key : Object.keys(owner).find((other) => sameText(key, other));
  return own === undefined ? undefined : Reflect.get(owner, own);
}

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;

function isTruthy(answer: unknown): boolean {
  if (answer instanceof Promise) throw new TypeError("a predicate in a tool match must not be async");
  return Boolean(answer);
}
