import { line } from "./format.ts";
import { styleFor } from "./style.ts";

const guarded = new WeakSet<NodeJS.WriteStream>();

/** A closed stream, as behind `| head`, swallows the text and ends nothing. */
export function write(stream: NodeJS.WriteStream, text: string): void {
  if (!guarded.has(stream)) guarded.add(stream.on("error", () => {}));
  if (text && stream.writable) stream.write(text);
}

export function writeLines(stream: NodeJS.WriteStream, lines: readonly string[]): void {
  write(stream, lines.map((each) => `${each}\n`).join(""));
}

export function warn(message: string): void {
  writeLines(process.stderr, [`${styleFor(process.stderr).yellow("warning:")} ${line(message, 2000)}`]);
}
