import { groupBy } from "../../../core/collections.ts";
import { clip } from "../../../core/text.ts";
import { flaw } from "../text-file.ts";
import { warnOfData } from "../warnings.ts";

/** A place where the loaded value may not be what the file's author meant. */
export interface Loss {
  line: number;
  cause: string;
  remedy: string;
  /** The value is surely wrong, so the file does not load. */
  isError?: boolean;
}

/** Losses with one remedy get one warning, however many rows have them. */
export function reportLosses(path: string, losses: readonly Loss[]): void {
  const error = losses.find(({ isError }) => isError);
  if (error) throw flaw(path, error.line, error.cause, error.remedy);
  for (const [remedy, [first, ...others]] of groupBy(losses, (loss) => loss.remedy)) {
    const more = others.length > 0 ? ` (and ${others.length} more like it)` : "";
    if (first) warnOfData(`${path}:${first.line}: ${first.cause.replace(/\s+/g, " ")}${more}. ${remedy}`);
  }
}

/** What is lost when the number that a file spells as `written` is read as `value`. */
export function lossInNumber(written: string, value: number, line: number): Loss | undefined {
  if (written === String(value) || !/\d/.test(written)) return undefined;
  const cause = `the number ${clip(written, 60)} is read as ${value}`;
  const decimal = /^0[xo]/.test(written) ? BigInt(written).toString() : written;
  const digits = digitsOf(decimal);
  if (digits === digitsOf(String(value)))
    return /^[+-]?0\d/.test(written) ? { line, cause, remedy: "Put it in quotes to keep its zeros." } : undefined;
  const isLongInteger = /^[+-]?\d+(\.0*)?$/.test(decimal) && !Number.isSafeInteger(value);
  if (isLongInteger || value === 0 || !Number.isFinite(value))
    return { line, cause, remedy: "Put it in quotes, so that it is read as text.", isError: true };
  // Some programs write 0.1 as 0.10000000000000001, which is the very same number.
  if (digits.length <= 100 && digits === digitsOf(value.toPrecision(digits.length))) return undefined;
  return { line, cause, remedy: "Put it in quotes to keep every digit." };
}

export function repeatedKey(key: string, line: number): Loss {
  return {
    line,
    cause: `the key "${clip(key, 60)}" is repeated, and only its last value is kept`,
    remedy: "Give each key once.",
  };
}

/** The significant digits of a decimal. */
function digitsOf(number: string): string {
  return /[1-9](\d*[1-9])?/.exec(number.replace(/e.*|\./gi, ""))?.[0] ?? "";
}
