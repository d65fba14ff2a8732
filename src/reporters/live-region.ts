import { write, type Output } from "./output.ts";

// Wrapping is off while the region is drawn, so each line takes one row whatever its width.
const [NO_WRAP, WRAP] = ["\x1b[?7l", "\x1b[?7h"];

/** Lines at the foot of a terminal that are redrawn in place. It changes no lasting state, so a killed run leaves none. */
export class LiveRegion {
  readonly #stream: Output;
  #height = 0;

  constructor(stream: Output) {
    this.#stream = stream;
  }

  draw(lines: readonly string[]): void {
    write(this.#stream, `${this.#erasure()}${NO_WRAP}${lines.map((each) => `${each}\n`).join("")}${WRAP}`);
    this.#height = lines.length;
  }

  erase(): void {
    write(this.#stream, this.#erasure());
    this.#height = 0;
  }

  #erasure(): string {
    return this.#height > 0 ? `\r\x1b[${this.#height}A\x1b[J` : "";
  }
}
