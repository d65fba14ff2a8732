/** Once a flag has changed, Node has to compile its own modules anew, so this waits until our threads have started. */
const DELAY_MS = 230;

/** Suits V8 to a run, in which many functions are each called a little, and memory matters. */
export function tuneEngineSoon(): void {
  setTimeout(() => {
    const { setFlagsFromString } = process.getBuiltinModule("node:v8");
    // By default the heap grows to four times what is live before it is collected.
    setFlagsFromString("--heap-growing-percent=60");
    // Node 20 optimizes so eagerly that its compiler takes as much time as the attempts. Later versions have no such flag.
    if (parseInt(process.versions.v8) < 12) setFlagsFromString("--interrupt-budget=300000");
  }, DELAY_MS).unref();
}
