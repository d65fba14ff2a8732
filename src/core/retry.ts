import * as Effect from "effect/Effect";
import * as Schedule from "effect/Schedule";

const TRIES = 4;
const FIRST_DELAY_MS = 500;

export interface RetryOptions<Failure> {
  isTransient(failure: Failure): boolean;
  /** The first included. Default: 4. */
  tries?: number;
  /** It doubles with each try, give or take a fifth. Default: 500. */
  firstDelayMs?: number;
}

/** The retry policy for sandboxes and their services. When the tries run out, it fails as the last one did. */
export function retrying<Value, Failure, Needs>(
  effect: Effect.Effect<Value, Failure, Needs>,
  { isTransient, tries = TRIES, firstDelayMs = FIRST_DELAY_MS }: RetryOptions<NoInfer<Failure>>,
): Effect.Effect<Value, Failure, Needs> {
  const schedule = Schedule.jittered(Schedule.exponential(firstDelayMs));
  return Effect.retry(effect, { schedule, times: tries - 1, while: (failure) => isTransient(failure) });
}

/** `retrying` for a call that is safe to repeat. Once the signal aborts, it rejects with its reason, and starts no further try. */
export async function withRetries<Value>(
  call: () => Promise<Value>,
  { signal, ...options }: RetryOptions<unknown> & { signal?: AbortSignal },
): Promise<Value> {
  signal?.throwIfAborted();
  try {
    return await Effect.runPromise(
      retrying(Effect.tryPromise({ try: () => call(), catch: (error) => error }), options),
      { signal },
    );
  } catch (error) {
    signal?.throwIfAborted();
    throw error;
  }
}
