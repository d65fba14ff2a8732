import { findSourceMap } from "node:module";
import { relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import type { SourceLocation } from "./events.ts";

/** The bundle is one flat folder. */
const OWN_FOLDER = new URL(".", import.meta.url).href;

const known = new Map<string, SourceLocation>();

export function isUserModule(url: string): boolean {
  return url.startsWith("file:") && !url.startsWith(OWN_FOLDER) && !url.includes("/node_modules/");
}

export function projectPath(absolute: string): string {
  return relative(process.cwd(), absolute).replaceAll(sep, "/");
}

/** The call stack's frames in the user's modules, innermost first. Far cheaper than reading `error.stack`. */
export function userFrames(depth: number, below: (...args: never[]) => unknown = userFrames): NodeJS.CallSite[] {
  const format: unknown = Reflect.get(Error, "prepareStackTrace");
  const limit = Error.stackTraceLimit;
  const holder: { stack?: NodeJS.CallSite[] } = {};
  try {
    Error.stackTraceLimit = depth;
    Error.prepareStackTrace = (_error, frames) => frames;
    Error.captureStackTrace(holder, below);
    return (holder.stack ?? []).filter((frame) => isUserModule(frame.getFileName() ?? ""));
  } finally {
    Error.stackTraceLimit = limit;
    Reflect.set(Error, "prepareStackTrace", format);
  }
}

/** Where the user's code called us from, in its own source rather than the compiled one. */
export function callerLocation(): SourceLocation | undefined {
  // Each frame has its price, and the user's is nearly always among the first four.
  const frame = userFrames(4, callerLocation)[0] ?? userFrames(8, callerLocation)[0];
  if (!frame) return undefined;
  const [url, line, column] = [frame.getFileName() ?? "", frame.getLineNumber() ?? 1, frame.getColumnNumber() ?? 1];
  const key = `${line}:${column}:${url}`;
  const location = known.get(key) ?? inSource(url, line, column);
  known.set(key, location);
  return location;
}

function inSource(url: string, line: number, column: number): SourceLocation {
  const file = projectPath(fileURLToPath(url));
  const entry = findSourceMap(url)?.findEntry(line - 1, column - 1);
  if (!entry || !("originalLine" in entry)) return { file, line, column };
  return { file, line: entry.originalLine + 1, column: entry.originalColumn + 1 };
}

const STACK_FRAME = /^\s+at (?:.*? \()?(?:async )?((?:file:\/\/|\/|[A-Za-z]:\\).*?):(\d+):(\d+)\)?$/;

/** The frames of an error's stack that are in the user's code. */
export function userStack(error: unknown): { text: string; loc: SourceLocation }[] {
  const lines = error instanceof Error ? (error.stack ?? "").split("\n") : [];
  return lines.flatMap((text) => {
    const [, place, line, column] = STACK_FRAME.exec(text) ?? [];
    if (place === undefined) return [];
    const path = place.startsWith("file:") ? fileURLToPath(place) : place;
    if (path.startsWith(fileURLToPath(OWN_FOLDER)) || path.includes(`${sep}node_modules${sep}`)) return [];
    const file = projectPath(path);
    return [{ text: text.replace(place, () => file), loc: { file, line: Number(line), column: Number(column) } }];
  });
}
