import { canonicalJson } from "../../core/json.ts";
import { type AttemptIdentity, decodeAttemptLocator, encodeAttemptLocator } from "../locator.ts";
import type { AttemptHandle, Results } from "./types.ts";

export class MalformedLocatorError extends Error {
  override readonly name = "MalformedLocatorError";
}

export class LocatorNotFoundError extends Error {
  override readonly name = "LocatorNotFoundError";
}

export class LocatorCollisionError extends Error {
  override readonly name = "LocatorCollisionError";
}

export interface LocatorAttempt<T> {
  identity: AttemptIdentity;
  handle: T;
}

export type LocatorIndex<T> = ReadonlyMap<string, LocatorAttempt<T>>;

export type LocatorResolution<T> =
  | { kind: "found"; locator: string; handle: T }
  | { kind: "malformed"; input: string; reason: string }
  | { kind: "not-found"; locator: string };

/** Of a reused attempt, gives the copy in the newest snapshot. Throws when two different attempts have the locator. */
export function resolveLocator(results: Results, text: string): AttemptHandle {
  const decoded = decodeAttemptLocator(text);
  if (!decoded.valid) throw new MalformedLocatorError(`"${text}" is not a locator: ${decoded.reason}`);
  const snapshots = results.experiments.flatMap((experiment) => experiment.snapshots);
  const copies = snapshots.flatMap(({ attempts }) => attempts.filter(({ locator }) => locator === text));
  const places = new Set(copies.map((copy) => `${copy.evalId} #${copy.result.attempt + 1} [${copy.experimentId}]`));
  if (places.size > 1) throw new LocatorCollisionError(`${text} names both ${[...places].join(" and ")}`);
  if (copies[0]) return copies[0];
  throw new LocatorNotFoundError(`no attempt ${text} in these results`);
}

/** Throws a `LocatorCollisionError` when two different attempts have one locator. */
export function buildLocatorIndex<T>(
  attempts: Iterable<LocatorAttempt<T>>,
  encode = encodeAttemptLocator,
): LocatorIndex<T> {
  const index = new Map<string, LocatorAttempt<T>>();
  for (const attempt of attempts) {
    const locator = encode(attempt.identity);
    const [known, added] = [index.get(locator) ?? attempt, attempt].map(({ identity }) => canonicalJson(identity));
    if (known !== added) throw new LocatorCollisionError(`${locator} names both ${known} and ${added}`);
    index.set(locator, attempt);
  }
  return index;
}

export function resolveAttemptLocator<T>(index: LocatorIndex<T>, input: string): LocatorResolution<T> {
  const decoded = decodeAttemptLocator(input);
  if (!decoded.valid) return { kind: "malformed", input, reason: decoded.reason };
  const found = index.get(input);
  return found ? { kind: "found", locator: input, handle: found.handle } : { kind: "not-found", locator: input };
}
