import { writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { messageOf, shortageBehind } from "../core/errors.ts";
import { ExitCode } from "../core/exit-codes.ts";
import { line } from "./format.ts";
import { styleFor } from "./style.ts";

export type Output = typeof process.stdout | typeof process.stderr;

const guarded = new WeakSet<Output>();

/** A closed stream, as behind `| head`, swallows the text and ends nothing. */
export function write(stream: Output, text: string): void {
  const { fd } = stream;
  if (!(stream instanceof Socket)) return writeToFile(fd, text);
  if (!guarded.has(stream)) guarded.add(stream.on("error", () => {}));
  if (text && stream.writable) stream.write(text);
}

let isOutputCut = false;

/** Node's stream for a file says nothing when the disk takes only a part. A cut file must not look like a success. */
function writeToFile(fd: number, text: string): void {
  try {
    writeFileSync(fd, text);
  } catch (error) {
    if (fd !== process.stdout.fd || isOutputCut) return;
    isOutputCut = true;
    write(process.stderr, `error: cannot write the output: ${shortageBehind(error) ?? messageOf(error)}\n`);
    process.on("exit", (code) => (process.exitCode = code || ExitCode.noAnswer));
  }
}

export function writeLines(stream: Output, lines: readonly string[]): void {
  write(stream, lines.map((each) => `${each}\n`).join(""));
}

export function warn(message: string): void {
  writeLines(process.stderr, [`${styleFor(process.stderr).yellow("warning:")} ${line(message, 2000)}`]);
}
