import { types } from "node:util";
import jsTokens from "js-tokens";
import { sameText } from "../core/search.ts";

/**
 * Equality of data: own enumerable keys whatever the class, NaN equal to itself, and sets and maps by content.
 * An object whose contents cannot be seen equals only itself, and `onHidden` hears of it.
 */
export function deepEqual(left: unknown, right: unknown, onHidden?: (value: object) => void): boolean {
  const open = new Map<object, object>();
  const same: Same = (a, b) => {
    if (a === b || Object.is(a, b)) return true;
    if (typeof a === "string" && typeof b === "string") return sameText(a, b);
    if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
    if (Object.prototype.toString.call(a) !== Object.prototype.toString.call(b)) return false;
    if (open.get(a) === b) return true;
    const hidden = [a, b].find(hidesContents);
    if (hidden) {
      onHidden?.(hidden);
      return false;
    }
    open.set(a, b);
    const equal = sameContents(a, b, same);
    open.delete(a);
    return equal;
  };
  return same(left, right);
}

type Same = (a: unknown, b: unknown) => boolean;

function sameContents(a: object, b: object, same: Same): boolean {
  if (ArrayBuffer.isView(a) && ArrayBuffer.isView(b)) return bytesOf(a).equals(bytesOf(b));
  // Node keeps its own state under the symbol keys of these.
  const withSymbols = !isWebData(a);
  if (!sameEntries(membersOf(a, withSymbols), membersOf(b, withSymbols), same)) return false;
  const [left, right] = [heldBy(a), heldBy(b)];
  if (!(left instanceof Map && right instanceof Map)) return same(left, right);
  return sameEntries(left, right, same);
}

/** What a built-in object holds outside its enumerable keys. Undefined for one that offers no way to read it. */
function heldBy(value: object): unknown {
  if (Array.isArray(value)) return value.length;
  if (types.isMap(value)) return new Map(value);
  if (types.isSet(value)) return new Map([...value].map((member) => [member, true]));
  if (types.isAnyArrayBuffer(value)) return new Uint8Array(value);
  if (types.isDate(value) || types.isBoxedPrimitive(value)) return value.valueOf();
  if (types.isRegExp(value) || value instanceof URL) return value.toString();
  if (value instanceof Error) return [value.name, value.message, value.cause, Reflect.get(value, "errors")];
  return isWebData(value) ? [...value] : undefined;
}

// By tag, since the first use of the global `Headers` loads all of `fetch`.
function isWebData(value: object): value is Iterable<unknown> {
  return ["Headers", "FormData", "URLSearchParams"].includes(Reflect.get(value, Symbol.toStringTag));
}

/** Whether an object's enumerable keys say all that there is to say of it. */
export function isPlainData(value: object): boolean {
  return !ArrayBuffer.isView(value) && heldBy(value) === undefined && !hidesContents(value);
}

function hidesContents(value: object): boolean {
  const prototypes = prototypesOf(value);
  if (prototypes.length === 0 || ArrayBuffer.isView(value) || value instanceof URL || isWebData(value)) return false;
  const storages = prototypes.map(storageOf);
  if (storages.includes("private")) return true;
  if (heldBy(value) !== undefined) return false;
  // With methods and no keys, its state must be elsewhere, as in a WeakMap.
  const hasMethods = prototypes.some((prototype) => Reflect.ownKeys(prototype).some((key) => key !== "constructor"));
  return storages.includes("native") || (hasMethods && Object.keys(value).length === 0);
}

/** All but the last, which is `Object.prototype` or the like. */
function prototypesOf(value: object): object[] {
  const prototype = Reflect.getPrototypeOf(value);
  return prototype && Reflect.getPrototypeOf(prototype) ? [prototype, ...prototypesOf(prototype)] : [];
}

type Storage = "keys" | "private" | "native";

const storageByPrototype = new WeakMap<object, Storage>();

/** Where a class keeps its state. Only its source tells of private fields. */
function storageOf(prototype: object): Storage {
  let storage = storageByPrototype.get(prototype);
  if (storage) return storage;
  const constructor: unknown = Object.getOwnPropertyDescriptor(prototype, "constructor")?.value;
  const source = typeof constructor === "function" ? Function.prototype.toString.call(constructor) : "";
  const tokens = [...jsTokens(source)];
  const hasField = tokens.some(({ type }, at) => type === "PrivateIdentifier" && tokens[at + 1]?.value !== "(");
  storage = hasField ? "private" : source.endsWith("{ [native code] }") ? "native" : "keys";
  storageByPrototype.set(prototype, storage);
  return storage;
}

function membersOf(value: object, withSymbols: boolean): Map<unknown, unknown> {
  const members = new Map<unknown, unknown>(Object.entries(value));
  for (const key of withSymbols ? Object.getOwnPropertySymbols(value) : []) {
    if (Object.prototype.propertyIsEnumerable.call(value, key)) members.set(key, Reflect.get(value, key));
  }
  return members;
}

/** Entries are paired by their very keys where they can be, and the rest by search. */
function sameEntries(a: Map<unknown, unknown>, b: Map<unknown, unknown>, same: Same): boolean {
  if (a.size !== b.size) return false;
  const [left, right]: [[unknown, unknown][], Map<unknown, unknown>] = [[], new Map(b)];
  for (const [key, value] of a) {
    if (b.has(key) && same(value, b.get(key))) right.delete(key);
    else if (b.has(key) && typeof key !== "object") return false;
    else left.push([key, value]);
  }
  return left.every(([key, value]) => {
    for (const [otherKey, other] of right) if (same(key, otherKey) && same(value, other)) return right.delete(otherKey);
    return false;
  });
}

const bytesOf = (view: ArrayBufferView): Buffer => Buffer.from(view.buffer, view.byteOffset, view.byteLength);
