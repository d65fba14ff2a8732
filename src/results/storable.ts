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
  readonly #path: (string | number)[] = [];
  readonly #ancestors: object[] = [];

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  copy(value: unknown): unknown {
    if (typeof value === "string") return this.#cut(this.#redact(value));
    if (value === null || value === undefined || typeof value === "boolean" || Number.isFinite(value)) return value;
    if (typeof value === "bigint" || typeof value === "number") return this.#standIn(String(value));
    if (typeof value !== "object") return this.#standIn(`[${typeof value}]`);
    if (this.#ancestors.includes(value)) return this.#standIn("[circular]");
    if (this.#ancestors.length >= MAX_DEPTH) return this.#standIn("[nested too deeply]");
    const depth = this.#path.length;
    this.#ancestors.push(value);
    try {
      return this.#copyObject(value);
    } catch (error) {
      this.#path.length = depth;
      return this.#standIn(`[unreadable: ${messageOf(error)}]`);
    } finally {
      this.#ancestors.pop();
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
    if (items.includes(undefined)) this.approximate = true;
    return [...items].map((item, index) => this.#member(index, item) ?? null);
  }

  #copyFields(value: object): Record<string, unknown> {
    const copy: Record<string, unknown> = {};
    for (const name of Object.keys(value)) {
      const member: unknown = Reflect.get(value, name);
      if (member === undefined) continue;
      const key = this.#redact(name);
      const stored = this.#member(key, member);
      if (key === "__proto__") Object.defineProperty(copy, key, { value: stored, enumerable: true });
      else copy[key] = stored;
    }
    return copy;
  }

  #member(key: string | number, value: unknown): unknown {
    this.#path.push(key);
    const copy = this.copy(value);
    this.#path.pop();
    return copy;
  }

  #standIn(value: unknown): unknown {
    this.approximate = true;
    return this.copy(value);
  }

  #redact(text: string): string {
    const clean = redact(text);
    if (clean !== text) this.redacted = true;
    return clean;
  }

  #cut(text: string): string {
    if (text.length * 3 <= this.#maxBytes) return text;
    const originalBytes = Buffer.byteLength(text);
    if (originalBytes <= this.#maxBytes) return text;
    const { read, written } = new TextEncoder().encodeInto(text, new Uint8Array(this.#maxBytes));
    this.truncated.push({ path: this.#path.join("."), originalBytes });
    return `${text.slice(0, read)}\n[niceeval] truncated ${originalBytes} → ${written} bytes`;
  }
}
