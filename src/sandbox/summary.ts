import { isRecord } from "../core/json.ts";
import { parseJson } from "../core/wire.ts";
import type { CommandResult } from "./sandbox.ts";

type CommandSummary = CommandResult["summary"];

const LINES_SEARCHED = 50;
const NEWLINE = 0x0a;

/**
 * Finds the last line that is a whole JSON object, among a stream's last 50. It reads the stream as it arrives,
 * since the text that a result holds may have lost its middle.
 */
export class SummaryFinder {
  readonly #maxLineBytes: number;
  #line: Uint8Array[] = [];
  #lineBytes = 0;
  #found: CommandSummary;
  #linesSince = 0;

  constructor(maxLineBytes: number) {
    this.#maxLineBytes = maxLineBytes;
  }

  add(chunk: Uint8Array): void {
    let start = 0;
    for (const end of lastLineEnds(chunk)) {
      this.#extendLine(chunk.subarray(start, end));
      this.#endLine();
      start = end + 1;
    }
    this.#extendLine(chunk.subarray(start));
  }

  end(): CommandSummary {
    if (this.#lineBytes > 0) this.#endLine();
    return this.#linesSince < LINES_SEARCHED ? this.#found : undefined;
  }

  #extendLine(bytes: Uint8Array): void {
    if (this.#lineBytes <= this.#maxLineBytes) this.#line.push(bytes);
    this.#lineBytes += bytes.length;
  }

  #endLine(): void {
    const [text, isTooLong] = [Buffer.concat(this.#line).toString().trim(), this.#lineBytes > this.#maxLineBytes];
    [this.#line, this.#lineBytes] = [[], 0];
    this.#linesSince += 1;
    if (!text.startsWith("{")) return;
    const value = isTooLong ? undefined : parseJson(text);
    if (isRecord(value)) [this.#found, this.#linesSince] = [value, 0];
    // An earlier object must not pass for one that is too long to read.
    else if (isTooLong) this.#found = undefined;
  }
}

/** The positions of the chunk's last 51 line breaks. All before them is then read as one line, which is too far back to count. */
function lastLineEnds(chunk: Uint8Array): number[] {
  const ends: number[] = [];
  let end = chunk.lastIndexOf(NEWLINE);
  while (end >= 0 && ends.length <= LINES_SEARCHED) {
    ends.unshift(end);
    end = chunk.subarray(0, end).lastIndexOf(NEWLINE);
  }
  return ends;
}
