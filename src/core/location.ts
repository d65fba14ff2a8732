import { findSourceMap } from "node:module";
import { relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { memoized } from "./collections.ts";
import type { SourceLocation } from "./events.ts";

/** Where niceeval's own modules are. The bundle is one flat folder. */
export const OWN_FOLDER = new URL(".", import.meta.url).href;

const CALLER_DEPTH = 8;

/** By a module's URL, and then by the position in its compiled code. */
const known = memoized((_url: string) => new Map<number, SourceLocation>());

export function isUserModule(url: string): boolean {
  return url.startsWith("file:") && !url.startsWith(OWN_FOLDER) && !url.includes("/node_modules/");
}

export function projectPath(absolute: string): string {
  return relative(process.cwd(), absolute).replaceAll(sep, "/");
}

type Callee = (...args: never[]) => unknown;

const asCallSites = (_error: Error, frames: NodeJS.CallSite[]): NodeJS.CallSite[] => frames;

/** Innermost first. Far cheaper than reading `error.stack`. */
export function framesBelow(callee: Callee, depth: number): NodeJS.CallSite[] {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder: { stack?: NodeJS.CallSite[] } = {};
  try {
    Error.stackTraceLimit = depth;
    Error.prepareStackTrace = asCallSites;
    Error.captureStackTrace(holder, callee);
    return holder.stack ?? [];
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
    Error.prepareStackTrace = prepareStackTrace;
  }
}

const isUsers = (frame: NodeJS.CallSite | undefined): boolean => isUserModule(frame?.getFileName() ?? "");

/** The call stack's frames in the user's modules, innermost first. */
export function userFrames(depth: number): NodeJS.CallSite[] {
  return framesBelow(userFrames, depth).filter(isUsers);
}

/**
 * Where the user's code called us from, in its own source rather than the compiled one. Capturing a frame is slow, so
 * a function that users call often should ask for this itself, and name itself as `callee`.
 */
export function callerLocation(callee: Callee = callerLocation): SourceLocation | undefined {
  const frames = framesBelow(callee, CALLER_DEPTH);
  const first = frames.findIndex(isUsers);
  // A frame that called `t.group` or `forEach` only encloses the place, and is no call of a helper.
  const callsUsers = (frame: NodeJS.CallSite, at: number): boolean => isUsers(frame) && isUsers(frames[at - 1]);
  const [own, ...callers] = frames.filter((frame, at) => at === first || callsUsers(frame, at)).map(locationOf);
  return own && callers.length > 0 ? { ...own, callers } : own;
}

function locationOf(frame: NodeJS.CallSite): SourceLocation {
  const url = frame.getFileName() ?? "";
  const inFile = known(url);
  const position = frame.getPosition();
  const location = inFile.get(position) ?? inSource(url, frame.getLineNumber() ?? 1, frame.getColumnNumber() ?? 1);
  inFile.set(position, location);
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
  const lines = error instanceof Error ? String(error.stack).split("\n") : [];
  return lines.flatMap((text) => {
    const [, place, line, column] = STACK_FRAME.exec(text) ?? [];
    if (place === undefined) return [];
    const path = place.startsWith("file:") ? fileURLToPath(place) : place;
    if (path.startsWith(fileURLToPath(OWN_FOLDER)) || path.includes(`${sep}node_modules${sep}`)) return [];
    const file = projectPath(path);
    return [{ text: text.replace(place, () => file), loc: { file, line: Number(line), column: Number(column) } }];
  });
}
