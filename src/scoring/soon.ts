/** Most checks need no promise, and while attempts are told apart by their async context, each one is costly. */
export type Soon<Value> = Value | PromiseLike<Value>;

export function isPending<Value>(value: Soon<Value>): value is PromiseLike<Value> {
  return typeof value === "object" && value !== null && "then" in value && typeof value.then === "function";
}

/** As `await` in a `try`, but at once if `get` gives no promise. `onError` hears only of the errors of `get`. */
export function when<Value, Next>(
  get: () => Soon<Value>,
  onValue: (value: Value) => Soon<Next>,
  onError: (error: unknown) => Next = rethrow,
): Soon<Next> {
  let value: Soon<Value>;
  try {
    value = get();
  } catch (error) {
    return onError(error);
  }
  return isPending(value) ? Promise.resolve(value).then(onValue, onError) : onValue(value);
}

function rethrow(error: unknown): never {
  throw error;
}
