import { hash } from "node:crypto";
import { canonicalJson } from "./json.ts";

export function sha256(data: string | Uint8Array): string {
  return hash("sha256", data);
}

/** 64 bits of SHA-256: enough to tell two versions of one input apart, and short enough to store many. */
export function shortHash(data: string | Uint8Array): string {
  return sha256(data).slice(0, 16);
}

export function hashValue(value: unknown): string {
  return shortHash(canonicalJson(value));
}
