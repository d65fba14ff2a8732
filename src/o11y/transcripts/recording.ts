import type { StreamEvent } from "../../core/events.ts";
import { parseJson } from "../../core/wire.ts";
import { CONTENT, LIMITS, type Exit, type Transcript } from "./transcript.ts";

/** Feeds a transcript from a stream of JSON lines and keeps its events, in linear time and bounded memory. */
export class Recording {
  readonly events: StreamEvent[] = [];
  frames = 0;
  readonly #transcript: Transcript;
  readonly #onEvents: (events: StreamEvent[]) => void;
  #line = "";
  #isLineTooLong = false;
  #size = 0;
  readonly #openCalls = new Set<string>();
  #lastReply: StreamEvent | undefined;

  /** `onEvents` is called for every frame, with the events that were kept. */
  constructor(transcript: Transcript, onEvents: (events: StreamEvent[]) => void = () => {}) {
    this.#transcript = transcript;
    this.#onEvents = onEvents;
  }

  write(chunk: string): void {
    for (const [index, piece] of chunk.split("\n").entries()) {
      if (index > 0) this.#endLine();
      this.#isLineTooLong ||= this.#line.length + piece.length > LIMITS.line;
      this.#line = this.#isLineTooLong ? "" : this.#line + piece;
    }
  }

  /** For a frame that has been parsed already. */
  add(frame: unknown, size: number): void {
    this.frames++;
    this.#size += size;
    this.#keep(this.#transcript.add(frame));
  }

  end(exit?: Exit): void {
    this.#endLine();
    this.#keep(this.#transcript.end(exit));
    if (this.#lastReply) this.events.push(this.#lastReply);
    this.#lastReply = undefined;
  }

  #endLine(): void {
    const line = this.#line.trim();
    // Anything else is a banner or a warning.
    const isFrame = line.startsWith("{");
    const frame = isFrame ? parseJson(line) : undefined;
    if (frame !== undefined) this.add(frame, line.length);
    else if (this.#isLineTooLong) this.#transcript.miss(CONTENT, "a line of output was past the limit of 16 MiB");
    else if (isFrame) this.#transcript.miss(CONTENT, "a line of output was cut or damaged");
    this.#line = "";
    this.#isLineTooLong = false;
  }

  #keep(events: StreamEvent[]): void {
    const kept = this.#size > LIMITS.turn ? events.flatMap((event) => this.#essential(event)) : events;
    for (const event of kept) {
      if (event.type === "action.called") this.#openCalls.add(event.callId);
      if (event.type === "action.result") this.#openCalls.delete(event.callId);
      this.events.push(event);
    }
    this.#onEvents(kept);
  }

  /** Past the limit: the last reply, and how the kept calls ended, since a call with no result counts as completed. */
  #essential(event: StreamEvent): StreamEvent[] {
    this.#transcript.miss(CONTENT, "the turn's output was past the limit of 32 MiB");
    if (event.type === "message") this.#lastReply = event;
    return event.type === "action.result" && this.#openCalls.has(event.callId) ? [event] : [];
  }
}
