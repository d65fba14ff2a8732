import { randomBytes } from "node:crypto";
import type { Readable, Writable } from "node:stream";
import { clip } from "../../core/text.ts";
import { onAbort, orAbort } from "../abort.ts";
import { sandboxLost } from "../faults.ts";
import { CappedOutput } from "../output.ts";
import type { ExecRequest } from "../provider.ts";
import { enterAndExport, quote, words } from "../shell.ts";
import { decodeFrames, splitAt } from "./framing.ts";
import { type Markers, payloadAsCode, requestLine, serverScript, type ServerSettings } from "./server.ts";

export { CHANNEL_COMMAND } from "./server.ts";

/** The streams of a process that runs `CHANNEL_COMMAND`. */
export interface Transport {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Resolves once the process or the connection has ended. It never rejects. */
  ended: Promise<void>;
  /** Says why the connection ended. It is called only if we did not end it, and it never rejects. */
  cause?(): Promise<string>;
}

export interface ChannelSettings extends ServerSettings {
  /** For every command. It travels over the channel, so no container setting or snapshot holds it. */
  env?: Readonly<Record<string, string>>;
}

/** How long a killed command may take to end before its caller stops waiting. */
const KILL_WAIT_MS = 5000;
const LONG_REQUEST = 1024;

interface Job {
  started(pid: string): void;
  exited(code: number): void;
  out(bytes: Buffer): void;
  err(bytes: Buffer): void;
  fail(error: Error): void;
  /** Both streams have closed. Returns whether the command has its outcome. */
  closed(): boolean;
}

/** Carries all of a sandbox's commands over one stream. When the stream closes, the sandbox's processes end. */
export class Channel {
  /** Resolves if the far end goes away before `close`. */
  readonly lost: Promise<Error>;
  readonly #transport: Transport;
  readonly #settings: ChannelSettings;
  readonly #markers: Markers = { boundary: `\x1e${nonce()}`, done: `\x1f${nonce()}`, tag: `${nonce()}-` };
  readonly #jobs = new Map<string, Job>();
  #lastId = 0;
  #sending: Promise<void> = Promise.resolve();
  #failure: Error | undefined;

  static async open(transport: Transport, settings: ChannelSettings, signal?: AbortSignal): Promise<Channel> {
    const channel = new Channel(transport, settings);
    const ready = new Promise<undefined>((resolve) => channel.#listen(() => resolve(undefined)));
    const server = Buffer.from(serverScript(settings, channel.#markers));
    transport.stdin.write(`\n${requestLine(payloadAsCode(server))}${server.toString()}`);
    const failure = await orAbort(Promise.race([ready, channel.lost]), signal);
    if (failure) throw failure;
    return channel;
  }

  private constructor(transport: Transport, settings: ChannelSettings) {
    this.#transport = transport;
    this.#settings = settings;
    const errorOutput = new CappedOutput(8192);
    transport.stderr.on("data", (chunk: Buffer) => errorOutput.add(chunk));
    // A failed write means that the far end is gone, which `ended` reports with its cause.
    transport.stdin.on("error", () => {});
    this.lost = new Promise((resolve) => {
      void transport.ended.then(async () => {
        if (this.#failure) return;
        const causes = [
          (await transport.cause?.()) ?? "its command server ended",
          clip(errorOutput.text().trim(), 500),
        ].filter(Boolean);
        resolve(this.#fail(causes.join(": ")));
      });
    });
  }

  /** Running commands reject, and the far end is told to end. */
  close(): void {
    if (!this.#failure) this.#fail("it was stopped");
    this.#transport.stdin.end();
  }

  async exec(request: ExecRequest): Promise<number> {
    if (this.#failure) throw this.#failure;
    request.signal?.throwIfAborted();
    const id = String(++this.#lastId);
    const user = quote(request.user ?? this.#settings.user ?? "");
    const mode = request.binary ? "binary" : "live";
    const line = `ne_run ${id} ${mode} ${request.stdin?.length ?? 0} ${user} ${quote(this.#codeFor(request))}`;
    const { job, started, finished } = trackJob(request, Buffer.from(this.#markers.done));
    this.#jobs.set(id, job);
    if (line.length < LONG_REQUEST || request.stdin?.length) this.#send(line, request.stdin, started);
    else this.#send(payloadAsCode(Buffer.from(line)), Buffer.from(line), started);
    let giveUp: NodeJS.Timeout | undefined;
    const stopListening = onAbort(request.signal, () => {
      void started.then((pid) => pid && this.#send(`ne_kill ${id} ${pid} ${user}`));
      giveUp = setTimeout(() => job.fail(request.signal?.reason), KILL_WAIT_MS);
    });
    try {
      const exitCode = await finished;
      request.signal?.throwIfAborted();
      return exitCode;
    } finally {
      stopListening();
      clearTimeout(giveUp);
      void started.then(() => this.#jobs.delete(id));
    }
  }

  #codeFor({ argv, cwd = this.#settings.workdir, env }: ExecRequest): string {
    const { setUp, command } = enterAndExport(cwd, { ...this.#settings.env, ...env }, argv);
    return `${setUp}\nne_exec ${words(command)}`;
  }

  /** Nothing follows a payload until it has been taken, as `head` may read past the bytes that it was asked for. */
  #send(code: string, payload?: Uint8Array, taken?: Promise<unknown>): void {
    this.#sending = this.#sending.then(async () => {
      if (this.#failure) return;
      this.#transport.stdin.write(requestLine(code));
      if (!payload?.length) return;
      this.#transport.stdin.write(payload);
      await taken;
    });
  }

  #listen(onReady: () => void): void {
    let deliver: ((bytes: Buffer) => void) | undefined;
    const decode = decodeFrames(Buffer.from(this.#markers.boundary), {
      header: ([type, id = "", value = ""]) => {
        const job = this.#jobs.get(id);
        deliver = type === "out" || type === "err" ? job?.[type] : undefined;
        if (type === "ready") onReady();
        else if (type === "started" && /^\d+$/.test(value)) job?.started(value);
        else if (type === "exit" && /^\d+$/.test(value)) job?.exited(Number(value));
        // Something killed the server's own processes. The outcome will never come, so the sandbox cannot go on.
        else if (type === "closed" && job?.closed() === false) this.#transport.stdin.end();
      },
      body: (bytes) => deliver?.(bytes),
    });
    this.#transport.stdout.on("data", decode);
  }

  #fail(cause: string): Error {
    const failure = (this.#failure = sandboxLost(cause));
    for (const job of this.#jobs.values()) {
      job.started("");
      job.fail(failure);
    }
    return failure;
  }
}

/** A command has finished when its exit code, and the end of both its streams, have arrived. */
function trackJob(
  request: ExecRequest,
  done: Buffer,
): { job: Job; started: Promise<string>; finished: Promise<number> } {
  const [pid, result] = [deferred<string>(), deferred<number>()];
  let exitCode: number | undefined;
  let openStreams = 2;
  const settle = (): void => {
    if (exitCode !== undefined && openStreams === 0) result.resolve(exitCode);
  };
  const stream = (name: "onStdout" | "onStderr"): ((bytes: Buffer) => void) => {
    // Only a live command can leave a child that keeps its streams open, so only its streams carry the marker.
    if (request.binary) return (bytes) => request[name]?.(bytes);
    let open = true;
    return splitAt(done, {
      data: (bytes) => open && request[name]?.(bytes),
      marker() {
        open = false;
        openStreams--;
        settle();
      },
    });
  };
  const exited = (code: number): void => {
    exitCode = code;
    settle();
  };
  const closed = (): boolean => {
    if (request.binary) openStreams = 0;
    settle();
    return exitCode !== undefined && openStreams === 0;
  };
  const [out, err] = [stream("onStdout"), stream("onStderr")];
  const job = { started: pid.resolve, exited, out, err, fail: result.reject, closed };
  return { job, started: pid.promise, finished: result.promise };
}

function deferred<T>(): { promise: Promise<T>; resolve: (value: T) => void; reject: (error: Error) => void } {
  let resolve!: (value: T) => void;
  let reject!: (error: Error) => void;
  const promise = new Promise<T>((...settlers) => ([resolve, reject] = settlers));
  return { promise, resolve, reject };
}

function nonce(): string {
  return randomBytes(12).toString("hex");
}
