import { messageOf, shortageBehind, UsageError } from "../core/errors.ts";
import { printable } from "../core/text.ts";

export function describeFailure(error: unknown): string {
  if (!(error instanceof UsageError)) return printable(`error: ${shortageBehind(error) ?? messageOf(error)}\n`);
  const remedy = error.remedy ? `\n${error.remedy.replace(/^/gm, "  ")}` : "";
  return printable(`error: ${error.message}${remedy}\n`);
}
