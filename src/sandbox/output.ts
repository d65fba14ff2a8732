import { cutMark } from "../core/text.ts";

/** A cut inside a word could leave half a secret, which redaction would not recognise. */
const LONGEST_WORD = 4096;

/** Holds a stream's start and end within a limit, in linear time. */
export class CappedOutput {
  readonly #half: number;
  readonly #head: Uint8Array[] = [];
  #tail: Uint8Array[] = [];
  #tailSize = 0;
  #size = 0;

  constructor(limitBytes: number) {
    this.#half = limitBytes / 2;
  }

  get truncated(): boolean {
    return this.#size > 2 * this.#half;
  }

  add(chunk: Uint8Array): void {
    const room = Math.max(this.#half - this.#size, 0);
    this.#size += chunk.length;
    if (room > 0) this.#head.push(chunk.subarray(0, room));
    if (chunk.length <= room) return;
    this.#tail.push(chunk.subarray(room));
    this.#tailSize += chunk.length - room;
    if (this.#tailSize < 2 * this.#half) return;
    this.#tail = [Buffer.concat(this.#tail).subarray(-this.#half)];
    this.#tailSize = this.#half;
  }

  text(): string {
    if (!this.truncated) return Buffer.concat([...this.#head, ...this.#tail]).toString();
    const [head, tail] = [Buffer.concat(this.#head), Buffer.concat(this.#tail).subarray(-this.#half)];
    const start = head.subarray(0, head.length - wordLength(Buffer.from(head.subarray(-LONGEST_WORD)).reverse()));
    const end = tail.subarray(wordLength(tail.subarray(0, LONGEST_WORD)));
    return start.toString() + cutMark(this.#size - start.length - end.length) + end.toString();
  }
}

function wordLength(bytes: Uint8Array): number {
  const space = bytes.findIndex((byte) => byte <= 0x20);
  return space < 0 ? bytes.length : space;
}
