import { redact } from "./redact.ts";

const CONTROL_CHARACTERS = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]|\p{Surrogate}/gu;

/** Makes text safe for a terminal: no secret, and control characters written out. Line breaks and tabs stay. */
export function printable(text: string): string {
  return redact(text)
    .replaceAll("\r\n", "\n")
    .replace(CONTROL_CHARACTERS, (character) => {
      const code = character.charCodeAt(0);
      const isByte = code <= 0xff || (code >= 0xdc80 && code <= 0xdcff);
      return isByte ? `\\x${(code & 0xff).toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
    });
}

/** Cuts text to a length, after redacting it, so that no half of a secret is left. */
export function clip(text: string, length: number): string {
  const clean = redact(text);
  return clean.length <= length ? clean : `${clean.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** Outside text as one safe line of at most this length. */
export function line(text: string, length = 200): string {
  return clip(printable(clip(text, length * 4)).replace(/\s*[\n\t\u2028\u2029]\s*/g, " "), length);
}

/** A word of a command that the reader may paste into a shell. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${line(text, 1000).replaceAll("'", "'\\''")}'`;
}

/** Like `clip`, but it keeps the start and the end, and says how much it left out. */
export function abridge(text: string, length: number): string {
  const clean = redact(text);
  if (clean.length <= length) return clean;
  const [start, end] = [clean.slice(0, Math.ceil(length / 2)), clean.slice(-Math.floor(length / 2))];
  const whole = (part: string): string => part.replace(/\p{Surrogate}/gu, "");
  return `${whole(start)}\n[${clean.length - length} characters were left out here, as the text is too long]\n${whole(end)}`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Drops block comments, then line comments. It knows nothing of strings, so it also cuts URLs. */
export function stripComments(code: string): string {
  return code.replace(/\/\*[\s\S]*?\*\//g, "").replace(/\/\/.*$/gm, "");
}

/** Stands where the middle of a command's output was left out. */
export function cutMark(bytes: number): string {
  return `\n[niceeval] cut ${bytes} bytes\n`;
}

const CUT_MARK = /\n?\[niceeval\] cut \d+ bytes\n?/;

/** Only output of many megabytes is ever cut, so a shorter text merely quotes the mark. */
export function isCut(text: string): boolean {
  return text.length > 1_000_000 && CUT_MARK.test(text);
}
