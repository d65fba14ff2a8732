/** A seeded source of random values (mulberry32), so that a failing property test can be run again. */
export function seeded(seed) {
  let state = seed >>> 0;
  const next = () => {
    state = (state + 0x6d2b79f5) >>> 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  const int = (min, max) => min + Math.floor(next() * (max - min + 1));
  return {
    next,
    /** From `min` to `max`, both included. */
    int,
    pick: (items) => items[int(0, items.length - 1)],
    list: (min, max, make) => Array.from({ length: int(min, max) }, (_, index) => make(index)),
  };
}
