/** `Map.groupBy`, which Node 20 lacks. Groups and their members keep the order of `items`. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Computes each key's value once. */
export function memoized<Key, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new Map<Key, { value: Value }>();
  return (key) => {
    const entry = known.get(key) ?? { value: compute(key) };
    known.set(key, entry);
    return entry.value;
  };
}

/** Computes its value when it is first asked for. */
export function once<Value>(compute: () => Value): () => Value {
  let entry: { value: Value } | undefined;
  return () => (entry ??= { value: compute() }).value;
}

/** `{ KEY: process.env.KEY }` is common, and an unset variable must not arrive as the text "undefined". */
export function definedValues(env: Readonly<Record<string, string | undefined>> = {}): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])),
  );
}
