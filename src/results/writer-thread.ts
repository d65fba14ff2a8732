import { register } from "node:module";
import { MessageChannel, receiveMessageOnPort, type MessagePort } from "node:worker_threads";
import { writeAttemptFolder, type AttemptFolder, type Stamp } from "./attempt-folder.ts";

/** Past this the caller does better to write the next folder itself. */
const MAX_BACKLOG = 32;

/** One for each folder, in order. Null when it was not written. */
type Answer = Stamp | null;

/**
 * Writes attempts' folders on another core, since that is a third of the work of a quick attempt. It only ever helps:
 * what it cannot take or fails at is left to the caller, who then meets the error itself.
 */
export class WriterThread {
  readonly #port: MessagePort;
  readonly #waiting: ((answer: Answer) => void)[] = [];

  constructor() {
    const { port1, port2 } = new MessageChannel();
    // Node's thread for module hooks is up, and idle once the project has loaded. A new one would have to boot.
    register("./writer-thread.js", import.meta.url, { data: port2, transferList: [port2] });
    this.#port = port1.on("message", (answer: Answer) => this.#hear(answer));
  }

  /** False when the thread is too busy, or when it would cost a copy of large files. */
  offer(folder: AttemptFolder, onAnswer: (answer: Answer) => void): boolean {
    if (!this.#hasRoom()) this.#catchUp();
    if (!this.#hasRoom() || folder.evidence.some((file) => typeof file[1] !== "string")) return false;
    this.#port.postMessage(folder);
    this.#waiting.push(onAnswer);
    return true;
  }

  /** Resolves when all that was offered has been answered. */
  async idle(): Promise<void> {
    const last = this.#waiting.pop();
    if (!last) return;
    await new Promise<void>((resolve) => this.#waiting.push((answer) => resolve(last(answer))));
  }

  close(): void {
    this.#port.close();
  }

  #hasRoom(): boolean {
    return this.#waiting.length < MAX_BACKLOG;
  }

  /** For a caller that does not let the event loop turn. */
  #catchUp(): void {
    for (let next; (next = receiveMessageOnPort(this.#port));) this.#hear(next.message);
  }

  #hear(answer: Answer): void {
    this.#waiting.shift()?.(answer);
  }
}

/** The thread's own side. */
export function serveWrites(port: MessagePort): void {
  const known = new Set<string>();
  const write = (folder: AttemptFolder): Answer => {
    try {
      return writeAttemptFolder(folder, known);
    } catch {
      return null;
    }
  };
  port.on("message", (folder: AttemptFolder) => port.postMessage(write(folder)));
}
