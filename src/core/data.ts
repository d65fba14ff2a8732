import { inspect } from "node:util";
import { shortHash } from "./hash.ts";
import { compareText } from "./json.ts";

const isPlain = (value: object): boolean => [Object.prototype, null].includes(Object.getPrototypeOf(value));

/** A deep copy of lists, plain objects, sets, maps, dates and bytes. Functions and other classes' objects are shared. */
export function copyData<Value>(value: Value, copies?: Map<object, unknown>): Value;
export function copyData(value: unknown, copies = new Map<object, unknown>()): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  if (value instanceof Date) return new Date(value);
  if (value instanceof Uint8Array) return Uint8Array.prototype.slice.call(value);
  const inner = (member: unknown): unknown => copyData(member, copies);
  const copy = emptyLike(value);
  copies.set(value, copy ?? value);
  if (value instanceof Set && copy instanceof Set) for (const member of value) copy.add(inner(member));
  else if (value instanceof Map && copy instanceof Map) for (const [key, member] of value) copy.set(key, inner(member));
  else if (copy) {
    for (const [key, member] of Object.entries(value))
      Object.defineProperty(copy, key, { value: inner(member), enumerable: true, writable: true, configurable: true });
  }
  return copy ?? value;
}

function emptyLike(value: object): object | undefined {
  if (Array.isArray(value)) return [];
  if (value instanceof Set) return new Set();
  if (value instanceof Map) return new Map();
  return isPlain(value) ? {} : undefined;
}

/** Unlike JSON, it tells apart all that `copyData` copies. It is the same wherever the checkout lies. */
export function hashData(value: unknown): string {
  return shortHash(JSON.stringify(describe(value, [])).replaceAll(process.cwd(), "."));
}

function describe(value: unknown, ancestors: object[]): unknown {
  if (typeof value === "string") return value;
  // A function is part of the code.
  if (typeof value !== "object" || value === null)
    return [typeof value, typeof value === "function" ? "" : inspect(value)];
  if (ancestors.includes(value)) return ["cycle", ancestors.indexOf(value)];
  if (value instanceof Uint8Array) return ["bytes", shortHash(value)];
  if (value instanceof Date) return ["date", value.getTime()];
  if (value instanceof RegExp || value instanceof URL) return ["text", value.toString()];
  const isList = Array.isArray(value) || value instanceof Set || value instanceof Map;
  const members = isList ? [...value] : Object.entries(value).sort(([a], [b]) => compareText(a, b));
  return [isList ? value.constructor.name : "object", members.map((member) => describe(member, [...ancestors, value]))];
}
