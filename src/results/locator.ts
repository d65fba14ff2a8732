import { sha256 } from "../core/hash.ts";

export const ATTEMPT_LOCATOR_PREFIX = "@";

const SCHEME = 1;
const DIGITS = 7;
const MODULUS = 36n ** BigInt(DIGITS);

export interface AttemptIdentity {
  experimentId: string;
  snapshotStartedAt: string;
  evalId: string;
  attempt: number;
}

export type DecodedLocator = { valid: true; scheme: number } | { valid: false; reason: string };

export function encodeAttemptLocator({ experimentId, snapshotStartedAt, evalId, attempt }: AttemptIdentity): string {
  const identity = JSON.stringify([experimentId, snapshotStartedAt, evalId, attempt]);
  const digest = BigInt(`0x${sha256(`niceeval.attempt-locator.v${SCHEME}\0${identity}`)}`);
  return `${ATTEMPT_LOCATOR_PREFIX}${SCHEME}${(digest % MODULUS).toString(36).padStart(DIGITS, "0")}`;
}

/** Checks a locator's form. It is a hash, so only a results folder can say which attempt it names. */
export function decodeAttemptLocator(text: string): DecodedLocator {
  return /^@1[0-9a-z]{7}$/.test(text)
    ? { valid: true, scheme: SCHEME }
    : { valid: false, reason: "a locator is @1 and seven lower-case letters or digits, such as @1l7tbq95" };
}
