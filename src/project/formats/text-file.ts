import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { codeOf, messageOf, UsageError } from "../../core/errors.ts";

const MAX_MIB = 256;

/** An error in a user's file, by line where that is known. */
export function flaw(path: string, line: number | undefined, cause: string, remedy?: string): UsageError {
  return new UsageError(`${path}${line === undefined ? "" : `:${line}`}: ${cause}`, remedy ?? "Correct that file.");
}

/** A UTF-8 file's text, without a byte-order mark and with `\n` for each CRLF. */
export function readText(path: string, limitMib = MAX_MIB): string {
  const bytes = readBytes(path, limitMib);
  if (isUtf8(bytes) && !bytes.includes(0)) return new TextDecoder().decode(bytes).replaceAll("\r\n", "\n");
  const lines = bytes.toString("latin1").split("\n");
  const index = lines.findIndex((line) => line.includes("\0") || !isUtf8(Buffer.from(line, "latin1")));
  const cause = `this is not UTF-8 text${lines[index]?.includes("\0") ? ", as it holds a NUL byte" : ""}`;
  const inExcel = /\.[ct]sv$/i.test(path) ? ' In Excel, that is "CSV UTF-8".' : "";
  throw flaw(path, index + 1, cause, `Save the file as UTF-8.${inExcel}`);
}

function readBytes(path: string, limitMib: number): Buffer {
  try {
    if (statSync(path).size <= limitMib * 2 ** 20) return readFileSync(path);
  } catch (error) {
    const cause = codeOf(error) === "ENOENT" ? "there is no such file" : messageOf(error);
    throw flaw(path, undefined, cause, "Paths are relative to the project's root.");
  }
  throw flaw(path, undefined, `it is larger than ${limitMib} MiB`, "Split it, or take a sample of it.");
}

export function countLineBreaks(text: string, end = text.length): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0 && at < end; at = text.indexOf("\n", at + 1)) count++;
  return count;
}
