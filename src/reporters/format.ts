import { clip, line, printable } from "../core/text.ts";

export { line, shellWord } from "../core/text.ts";

/** Outside text as safe lines, with a note of what was left out. */
export function block(text: string, maxLines: number, length = 400): string[] {
  const lines = printable(text).trimEnd().split("\n");
  const kept = lines.slice(0, maxLines).map((each) => clip(each, length));
  return lines.length > maxLines ? [...kept, `… ${lines.length - maxLines} more lines`] : kept;
}

export function indent(lines: readonly string[], by = 2): string[] {
  return lines.map((each) => each && " ".repeat(by) + each);
}

/** Only a rate of exactly 0 or 1 shows as 0% or 100%. */
export function percent(rate: number): string {
  if (rate > 0 && rate < 0.001) return "<0.1%";
  if (rate < 1 && rate > 0.999) return ">99.9%";
  return `${Number((rate * 100).toFixed(1))}%`;
}

export function points(fraction: number): string {
  return String(Number((fraction * 100).toFixed(1)));
}

export function signedPoints(fraction: number): string {
  const rounded = points(fraction);
  return Number(rounded) > 0 ? `+${rounded}` : rounded;
}

export function dollars(amount: number): string {
  if (amount > 0 && amount < 0.0001) return "<$0.0001";
  return `$${amount.toFixed(amount === 0 || amount >= 0.1 ? 2 : amount >= 0.01 ? 3 : 4)}`;
}

export function duration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)}ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  const [large, small, units] =
    seconds < 3600 ? [seconds / 60, seconds % 60, "ms"] : [seconds / 3600, (seconds % 3600) / 60, "hm"];
  return `${Math.floor(large)}${units[0]} ${String(Math.floor(small)).padStart(2, "0")}${units[1]}`;
}

export function quantity(count: number): string {
  if (count < 10_000) return String(Math.round(count));
  return count < 999_950 ? `${(count / 1000).toFixed(1)}k` : `${(count / 1e6).toFixed(1)}M`;
}

export function listed(names: readonly string[], limit = 5): string {
  const shown = names.slice(0, limit).map((name) => line(name));
  return shown.join(", ") + (names.length > limit ? ` and ${names.length - limit} more` : "");
}
