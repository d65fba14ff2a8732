import { redact } from "../core/redact.ts";
import type { Difference } from "../core/result.ts";
import { clip } from "../core/text.ts";
import { deepEqual, isPlainData } from "./deep-equal.ts";
import { literal } from "./describe.ts";

const MAX_DIFFERENCES = 10;
/** Shorter values are compared by eye. */
const SHORT_VALUE = 40;
const MAX_VALUE = 200;
/** The characters of a text that are shown on each side of its first difference. */
const CONTEXT = 30;
/** It also ends the descent into a value that holds itself. */
const MAX_DEPTH = 50;

/** The first places where two values differ. Undefined where they are short, or have no parts to tell apart. */
export function differencesOf(expected: unknown, received: unknown): Difference[] | undefined {
  if (literal(expected).length <= SHORT_VALUE && literal(received).length <= SHORT_VALUE) return undefined;
  const found: Difference[] = [];
  for (const difference of walk(expected, received, [])) if (found.push(difference) === MAX_DIFFERENCES) break;
  return found[0]?.at ? found : undefined;
}

function* walk(expected: unknown, received: unknown, path: string[]): Generator<Difference> {
  if (deepEqual(expected, received)) return;
  const at = clip(path.join("").replace(/^\./, ""), MAX_VALUE);
  const [wanted, got] = [membersOf(expected), membersOf(received)];
  if (typeof expected === "string" && typeof received === "string") yield inText(expected, received, at);
  else if (!wanted || !got || Array.isArray(expected) !== Array.isArray(received) || path.length === MAX_DEPTH)
    yield { at, expected: brief(expected), received: brief(received) };
  else {
    for (const step of new Set([...wanted.keys(), ...got.keys()])) {
      const place = clip(`${at}${step}`.replace(/^\./, ""), MAX_VALUE);
      if (!got.has(step)) yield { at: place, expected: brief(wanted.get(step)) };
      else if (!wanted.has(step)) yield { at: place, received: brief(got.get(step)) };
      else yield* walk(wanted.get(step), got.get(step), [...path, step]);
    }
  }
}

const brief = (value: unknown): string => clip(literal(value), MAX_VALUE);

/** By the step that leads to each, such as `.price` or `[3]`. A list's length comes first, since it explains the rest. */
function membersOf(value: unknown): Map<string, unknown> | undefined {
  if (Array.isArray(value))
    return new Map([
      [".length", value.length],
      ...Array.from(value, (item, at): [string, unknown] => [`[${at}]`, item]),
    ]);
  if (typeof value !== "object" || value === null || !isPlainData(value)) return undefined;
  const stepTo = (key: string): string => (/^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`);
  return new Map(Object.entries(value).map(([key, member]) => [stepTo(key), member]));
}

/** Secrets are removed before the texts are cut, so that no part of one is left. */
function inText(expected: string, received: string, path: string): Difference {
  const [wanted, got] = [redact(expected).normalize(), redact(received).normalize()];
  if (wanted.length <= SHORT_VALUE && got.length <= SHORT_VALUE)
    return { at: path, expected: literal(wanted), received: literal(got) };
  let first = 0;
  while (first < wanted.length && wanted[first] === got[first]) first++;
  const before = wanted.slice(0, first);
  const position = `line ${before.split("\n").length}, column ${first - before.lastIndexOf("\n")}`;
  const excerpt = (text: string): string => {
    const [start, end] = [Math.max(0, first - CONTEXT), first + CONTEXT];
    const part = text.slice(start, end).replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, "");
    return `${start > 0 ? "…" : ""}${JSON.stringify(part)}${end < text.length ? "…" : ""}`;
  };
  return { at: path ? `${path}, ${position}` : position, expected: excerpt(wanted), received: excerpt(got) };
}
