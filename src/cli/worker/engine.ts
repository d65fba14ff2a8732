/** The smallest runs are over by then, and need not pay for this. */
const DELAY_MS = 30;

/** Node 20 optimizes so eagerly that, with fewer attempts, its compiler takes more time than it saves. */
const WORTH_OPTIMIZING = 5000;

/** Suits V8 to a run, in which many functions are each called a little, and memory matters. */
export function tuneEngineSoon(attempts: number): void {
  setTimeout(() => {
    const { setFlagsFromString } = process.getBuiltinModule("node:v8");
    // By default the heap grows to four times what is live before it is collected.
    setFlagsFromString("--heap-growing-percent=60");
    if (parseInt(process.versions.v8) < 12 && attempts < WORTH_OPTIMIZING)
      setFlagsFromString("--interrupt-budget=300000 --max-inlined-bytecode-size-cumulative=100");
  }, DELAY_MS).unref();
}
