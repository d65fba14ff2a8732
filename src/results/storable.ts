import { messageOf } from "../core/errors.ts";
import type { Truncation } from "../core/events.ts";
import { redact } from "../core/redact.ts";

const MAX_DEPTH = 200;

/** A copy that JSON can hold, with no secret, and how it differs from the original. */
export interface Storable<T> {
  value: T;
  redacted: boolean;
  /** It held something that JSON has no form for, such as a BigInt, a Set or a cycle. */
  approximate: boolean;
  truncated: Truncation[];
}

/** Never throws. Strings are redacted, and then cut to `maxBytes`. */
export function toStorable<T>(value: T, maxBytes?: number): Storable<T>;
export function toStorable(original: unknown, maxBytes = Infinity): Storable<unknown> {
  const copier = new Copier(maxBytes);
  const value = copier.copy(original);
  return { value, redacted: copier.redacted, approximate: copier.approximate, truncated: copier.truncated };
}

class Copier {
  redacted = false;
  approximate = false;
  readonly truncated: Truncation[] = [];
  readonly #maxBytes: number;
  readonly #path: (string | number | undefined)[] = [];
  readonly #ancestors: object[] = [];

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** `key` is the value's name in what holds it. */
  copy(value: unknown, key?: string | number): unknown {
    if (typeof value === "string") return this.#copyText(value, key);
    if (value === null || value === undefined || typeof value === "boolean" || Number.isFinite(value)) return value;
    if (typeof value === "bigint" || typeof value === "number") return this.#standIn(String(value), key);
    if (typeof value !== "object") return this.#standIn(`[${typeof value}]`, key);
    if (this.#ancestors.includes(value)) return this.#standIn("[circular]", key);
    if (this.#ancestors.length >= MAX_DEPTH) return this.#standIn("[nested too deeply]", key);
    this.#ancestors.push(value);
    this.#path.push(key);
    try {
      return this.#copyObject(value);
    } catch (error) {
      return this.#standIn(`[unreadable: ${messageOf(error)}]`);
    } finally {
      this.#ancestors.pop();
      this.#path.pop();
    }
  }

  #copyObject(value: object): unknown {
    if (Array.isArray(value)) return this.#copyList(value);
    if (Object.getPrototypeOf(value) === Object.prototype && !("toJSON" in value)) return this.#copyFields(value);
    if (value instanceof Set || value instanceof Map) return this.#standIn([...value]);
    if (value instanceof Uint8Array) return this.#standIn(`[${value.length} bytes]`);
    if (value instanceof Error) return this.#standIn({ name: value.name, message: value.message });
    if ("toJSON" in value && typeof value.toJSON === "function") return this.#standIn(value.toJSON());
    if (Object.prototype.toString.call(value) !== "[object Object]") this.approximate = true;
    return this.#copyFields(value);
  }

  #copyList(items: unknown[]): unknown[] {
    const copy: unknown[] = [];
    for (const item of items) {
      if (item === undefined) this.approximate = true;
      copy.push(this.copy(item, copy.length) ?? null);
    }
    return copy;
  }

  #copyFields(value: object): Record<string, unknown> {
    const copy: Record<string, unknown> = {};
    for (const name of Object.keys(value)) {
      const member: unknown = Reflect.get(value, name);
      if (member === undefined) continue;
      const key = redact(name);
      if (key !== name) this.redacted = true;
      const stored = this.copy(member, key);
      if (key === "__proto__") Object.defineProperty(copy, key, { value: stored, enumerable: true });
      else copy[key] = stored;
    }
    return copy;
  }

  #standIn(value: unknown, key?: string | number): unknown {
    this.approximate = true;
    return this.copy(value, key);
  }

  #copyText(original: string, key: string | number | undefined): string {
    const text = redact(original);
    if (text !== original) this.redacted = true;
    if (text.length * 3 <= this.#maxBytes) return text;
    const originalBytes = Buffer.byteLength(text);
    if (originalBytes <= this.#maxBytes) return text;
    const { read, written } = new TextEncoder().encodeInto(text, new Uint8Array(this.#maxBytes));
    this.truncated.push({ path: [...this.#path, key].filter((step) => step !== undefined).join("."), originalBytes });
    return `${text.slice(0, read)}\n[niceeval] truncated ${originalBytes} → ${written} bytes`;
  }
}
