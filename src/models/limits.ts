// Reads how long a service wants to be left alone.

type Source = Pick<Headers, "get">;

/** A counter that is used up refills bit by bit, long before it is full again. */
const LONGEST_REFILL_MS = 10_000;

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** The headers for what is left and for when it is restored: OpenAI's, Anthropic's and OpenRouter's. */
const COUNTERS = [
  ...["requests", "tokens"].map((name) => [`x-ratelimit-remaining-${name}`, `x-ratelimit-reset-${name}`] as const),
  ...["requests", "tokens", "input-tokens", "output-tokens"].map(
    (name) => [`anthropic-ratelimit-${name}-remaining`, `anthropic-ratelimit-${name}-reset`] as const,
  ),
  ["x-ratelimit-remaining", "x-ratelimit-reset"] as const,
];

/** After a failure. Gemini says it in the body. */
export function waitAskedFor(headers: Source, body: string): number | undefined {
  return (
    millisecondsIn(headers.get("retry-after-ms"), 1) ??
    millisecondsIn(headers.get("retry-after")) ??
    millisecondsIn(/"retryDelay":\s*"([\d.]+s)"/.exec(body)?.[1]) ??
    waitForRefill(headers)
  );
}

/** Undefined unless the headers say that the next request would be refused. */
export function waitForRefill(headers: Source): number | undefined {
  const waits = COUNTERS.flatMap(([remaining, reset]) =>
    headers.get(remaining) === "0" ? (millisecondsIn(headers.get(reset)) ?? []) : [],
  );
  return waits.length > 0 ? Math.min(Math.max(...waits), LONGEST_REFILL_MS) : undefined;
}

/** Of a number of units, a duration such as `6m0s`, a date, or a Unix time. */
function millisecondsIn(text: string | null | undefined, unitMs = 1000): number | undefined {
  if (!text?.trim()) return undefined;
  const [number, parts] = [Number(text), [...text.matchAll(/([\d.]+)(ms|s|m|h)/g)]];
  if (number > 1e9) return Math.max((number > 1e12 ? number : number * 1000) - Date.now(), 0);
  if (!Number.isNaN(number)) return number >= 0 ? number * unitMs : undefined;
  if (parts.length > 0)
    return parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0);
  return Number.isNaN(Date.parse(text)) ? undefined : Math.max(Date.parse(text) - Date.now(), 0);
}
