import type { Readable } from "node:stream";

/**
 * Calls `onLines` with whole lines, so that no secret is split. A line longer than `maxLength` is left out.
 * Resolves when the stream ends.
 */
export function readLines(stream: Readable, onLines: (text: string) => void, maxLength = Infinity): Promise<void> {
  let partial: string[] = [];
  let length = 0;
  const held = (): string =>
    length > maxLength ? `[niceeval] left out a line of over ${maxLength} characters` : partial.join("");
  stream.setEncoding("utf8").on("data", (chunk: string) => {
    const end = chunk.lastIndexOf("\n") + 1;
    if (end > 0) {
      onLines(held() + chunk.slice(length > maxLength ? chunk.indexOf("\n") : 0, end));
      [partial, length] = [[], 0];
    }
    length += chunk.length - end;
    if (length <= maxLength) partial.push(chunk.slice(end));
  });
  return new Promise((resolve) => {
    stream.on("close", () => {
      if (length > 0 && maxLength !== Infinity) onLines(held());
      resolve();
    });
  });
}
