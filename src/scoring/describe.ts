import { inspect, stripVTControlCharacters } from "node:util";
import { isRecord } from "../core/json.ts";
import { redact } from "../core/redact.ts";
import { clip } from "../core/text.ts";
import { firstFailedTest } from "./failed-test.ts";

const MAX_VALUE_LENGTH = 4000;
/** `inspect` cuts before we redact, so its cut must lie far beyond what is shown. */
const MAX_INSPECTED_LENGTH = 100_000;
const MAX_OUTPUT_TAIL = 3600;
const MAX_SEARCHED = 2_000_000;
const MAX_LAST_WORDS = 160;

/** A value as an assertion's name and its `expected` show it: JSON, unless that would hide something. */
export function literal(value: unknown): string {
  if (typeof value === "string") return clip(JSON.stringify(clip(value, MAX_VALUE_LENGTH)), MAX_VALUE_LENGTH);
  if (value instanceof RegExp) return clip(String(value), MAX_VALUE_LENGTH);
  try {
    const json = JSON.stringify(value, (_key, member: unknown) => {
      if (!fitsJson(member)) throw new TypeError("not JSON");
      return typeof member === "string" ? clip(member, MAX_VALUE_LENGTH) : member;
    });
    return clip(json, MAX_VALUE_LENGTH);
  } catch {
    const options = { depth: 8, breakLength: Infinity, compact: true, maxStringLength: MAX_INSPECTED_LENGTH };
    return clip(inspect(value, options), MAX_VALUE_LENGTH);
  }
}

function fitsJson(value: unknown): boolean {
  if (typeof value === "number") return Number.isFinite(value);
  if (typeof value === "object") return ![Set, Map, RegExp, Error].some((type) => value instanceof type);
  return typeof value === "string" || typeof value === "boolean";
}

/** A value as `received` shows it. A command shows its exit code, and its first failed test or else the end of its output. */
export function describeReceived(value: unknown): { received: string; evidence?: string } {
  if (typeof value === "string") return { received: describeText(value) };
  if (!isRecord(value) || typeof value.exitCode !== "number") return { received: literal(value) };
  const streams = [value.stdout, value.stderr].filter((text) => typeof text === "string" && text !== "");
  const output = redact(streams.join("\n")).trimEnd();
  const plain = value.exitCode === 0 ? "" : stripVTControlCharacters(output.slice(-MAX_SEARCHED));
  const test = firstFailedTest(plain);
  const shown = test ? plain.slice(test.at, test.at + MAX_OUTPUT_TAIL) : output.slice(-MAX_OUTPUT_TAIL);
  const words = test
    ? `failed: ${clip(test.name, MAX_LAST_WORDS)}`
    : shown.replace(/\s+/g, " ").trim().slice(-MAX_LAST_WORDS);
  const lines = [`exit ${value.exitCode}${value.timedOut ? " (timed out)" : ""}${words && ` · ${words}`}`];
  if (shown.trim() !== words) lines.push(shown);
  return { received: lines.join("\n"), evidence: typeof value.command === "string" ? value.command : undefined };
}

/** One line is quoted, as the expected value is. Several are easier to read as they are. */
function describeText(text: string): string {
  return text.trimEnd().includes("\n") ? clip(text, MAX_VALUE_LENGTH) : literal(text);
}
