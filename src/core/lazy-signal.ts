const CONTROLLER = Symbol("controller");

interface Signalled {
  signal: AbortSignal;
}

// One pair for all objects. With a getter of its own, each would be a slow dictionary.
const SIGNAL: PropertyDescriptor & ThisType<{ [CONTROLLER]: Signalled }> = {
  enumerable: true,
  configurable: true,
  get() {
    return this[CONTROLLER].signal;
  },
  set(signal: AbortSignal) {
    this[CONTROLLER] = { signal };
  },
};

/** Gives `target` the controller's `signal`. Node makes that on first use, at a high price, and most code never asks. */
export function withSignalOf<Target extends object>(controller: Signalled, target: Target): Target & Signalled;
export function withSignalOf(controller: Signalled, target: { [CONTROLLER]?: Signalled }): object {
  target[CONTROLLER] = controller;
  return Object.defineProperty(target, "signal", SIGNAL);
}
