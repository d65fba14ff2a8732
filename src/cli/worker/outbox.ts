import { writeSync } from "node:fs";
import { agentMsOf } from "../../core/agent-time.ts";
import { redact } from "../../core/redact.ts";
import type { AssertionResult } from "../../core/result.ts";
import { metricNameOf } from "../../results/readings.ts";
import type { Announcer } from "../../runner/services.ts";
import { HEARTBEAT_MS, MESSAGE_DESCRIPTOR, type Message } from "../protocol.ts";

const MAX_BATCH = 200;

/**
 * These are frequent, so they are sent with the next other message or heartbeat. If a crash loses one, its result is
 * still in the store.
 */
const CAN_WAIT = new Set<Message["type"]>(["attempt:phase", "attempt:end", "attempt:drop"]);

/**
 * Sends messages to the supervisor. Writes are synchronous, so what was sent arrives even if the user's code then
 * blocks or kills this process.
 */
export class Outbox implements Announcer {
  #batch: string[] = [];
  #pendingFlush: NodeJS.Immediate | undefined;
  readonly #progress = new Map<string, Message>();
  readonly #noticed = new Set<string>();

  readonly #isBrief: boolean;

  constructor(isBrief: boolean) {
    this.#isBrief = isBrief;
    setInterval(() => this.#beat(), HEARTBEAT_MS).unref();
  }

  readonly emit = (message: Message): void => {
    if (message.type === "attempt:progress") return void this.#progress.set(message.locator, message);
    if (message.type === "attempt:end") this.#progress.delete(message.locator);
    this.#batch.push(JSON.stringify(this.#isBrief ? abridged(message) : message));
    const mayBlock = message.type === "attempt:phase" && message.phase === "sandbox.prepare";
    if (message.type === "attempt:start" || mayBlock) this.#pendingFlush ??= setImmediate(() => this.#flush());
    else if (!CAN_WAIT.has(message.type) || this.#batch.length >= MAX_BATCH) this.#flush();
  };

  readonly notice: Announcer["notice"] = (level, code, message) => {
    if (!this.#noticed.has(message)) this.emit({ type: "notice", level, code, message: redact(message) });
    this.#noticed.add(message);
  };

  print(lines: readonly string[]): void {
    this.emit({ type: "print", text: lines.map((line) => `${line}\n`).join("") });
  }

  /** Only an attempt's latest progress is worth showing. */
  #beat(): void {
    for (const message of this.#progress.values()) this.#batch.push(JSON.stringify(message));
    this.#progress.clear();
    this.emit({ type: "alive" });
  }

  #flush(): void {
    const bytes = Buffer.from(`${this.#batch.join("\n")}\n`);
    this.#batch = [];
    clearImmediate(this.#pendingFlush);
    this.#pendingFlush = undefined;
    try {
      for (let sent = 0; sent < bytes.length;) sent += writeSync(MESSAGE_DESCRIPTOR, bytes, sent);
    } catch {
      // The supervisor is gone, which the control channel also shows.
    }
  }
}

/** The supervisor holds every result until the run ends, and these fields are most of one. */
const UNSHOWN = {
  phases: undefined,
  coverage: undefined,
  inputs: undefined,
  fingerprint: undefined,
  metadata: undefined,
};

function abridged(message: Message): Message {
  if (message.type !== "attempt:end") return message;
  const { result } = message;
  const experiment = result.experiment?.retry ? result.experiment : undefined;
  const assertions = result.assertions.flatMap((assertion): AssertionResult | [] => {
    if (assertion.outcome !== "passed") return assertion;
    const [name, { severity, outcome, score }] = [metricNameOf(assertion, result), assertion];
    return name === undefined ? [] : { name, named: true, severity, outcome, score };
  });
  return Object.assign({}, message, {
    result: Object.assign({}, result, UNSHOWN, { assertions, agentMs: agentMsOf(result), experiment }),
  });
}
