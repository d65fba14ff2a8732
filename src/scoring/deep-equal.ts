/** Equality of data: own enumerable keys whatever the class, NaN equal to itself, and sets and maps by content. */
export function deepEqual(a: unknown, b: unknown, open = new Map<object, object>()): boolean {
  if (a === b || Object.is(a, b)) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (Object.prototype.toString.call(a) !== Object.prototype.toString.call(b)) return false;
  if (open.get(a) === b) return true;
  open.set(a, b);
  const same = (x: unknown, y: unknown): boolean => deepEqual(x, y, open);
  const equal = sameContent(a, b, same) && (ArrayBuffer.isView(a) || sameKeys(a, b, same));
  open.delete(a);
  return equal;
}

type Same = (a: unknown, b: unknown) => boolean;

/** Compares what an object holds outside its enumerable keys. */
function sameContent(a: object, b: object, same: Same): boolean {
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length;
  if (a instanceof Set && b instanceof Set) return sameMembers([...a].filter(notIn(b)), [...b].filter(notIn(a)), same);
  if (a instanceof Map && b instanceof Map) return sameMembers(unmatched(a, b, same), unmatched(b, a, same), same);
  if (ArrayBuffer.isView(a) && ArrayBuffer.isView(b)) return bytesOf(a).equals(bytesOf(b));
  if (a instanceof ArrayBuffer && b instanceof ArrayBuffer) return Buffer.from(a).equals(Buffer.from(b));
  if (a instanceof Date && b instanceof Date) return Object.is(a.getTime(), b.getTime());
  const isText = a instanceof RegExp || a instanceof Error || a instanceof URL || a instanceof URLSearchParams;
  return !isText || a.toString() === Reflect.apply(a.toString, b, []);
}

function sameKeys(a: object, b: object, same: Same): boolean {
  const keys = Object.keys(a);
  return (
    keys.length === Object.keys(b).length &&
    keys.every((key) => Object.hasOwn(b, key) && same(Reflect.get(a, key), Reflect.get(b, key)))
  );
}

function sameMembers(left: unknown[], right: unknown[], same: Same): boolean {
  if (left.length !== right.length) return false;
  return left.every((member) => {
    const index = right.findIndex((other) => same(member, other));
    return index !== -1 && right.splice(index, 1).length === 1;
  });
}

const notIn = (set: Set<unknown>) => (member: unknown) => !set.has(member);

const unmatched = (map: Map<unknown, unknown>, other: Map<unknown, unknown>, same: Same): unknown[] =>
  [...map].filter(([key, value]) => !other.has(key) || !same(value, other.get(key)));

const bytesOf = (view: ArrayBufferView): Buffer => Buffer.from(view.buffer, view.byteOffset, view.byteLength);
