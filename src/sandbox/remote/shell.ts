import { messageOf } from "../../core/errors.ts";
import { redact } from "../../core/redact.ts";
import { withRetries } from "../../core/retry.ts";
import { onAbort, orAbort } from "../abort.ts";
import { sandboxLost, unsupported } from "../faults.ts";
import type { ExecRequest } from "../provider.ts";
import { Job } from "./job.ts";

export interface Call {
  root: boolean;
  signal: AbortSignal;
  /** Line breaks may be lost or added, and output may be repeated. */
  onStdout(text: string): void;
  /** Whether all that is needed has arrived, for a service that has a second way to get the output. */
  isComplete(): boolean;
}

/** One sandbox of a service that runs a script to its end, and carries only text. */
export interface Remote {
  workdir: string;
  /** An existing folder for our own files. Default: `/tmp`. */
  scratch?: string;
  /** Shell code that runs before each command. */
  prelude?: string;
  /** The service records the scripts that it runs, so whatever may be secret is uploaded instead. */
  logsScripts?: boolean;
  /** Runs a script with `sh`, once. Its exit code does not matter. */
  run(script: string, call: Call): Promise<void>;
  upload(path: string, bytes: Buffer): Promise<void>;
  /** Whether this error of `run` shows that trying again is of no use. */
  isFinal(error: unknown): boolean;
}

/** For a service that takes variables: `sh -c` of this runs the script in `NICEEVAL_SCRIPT`, which `ps` does not show. */
export const RUN_FROM_VARIABLE = `ne_script=$NICEEVAL_SCRIPT; unset NICEEVAL_SCRIPT; eval "$ne_script"`;

/** Linux allows 128 KiB in one argument or variable. */
const MAX_INLINE_BYTES = 64 * 1024;
/** A call that lasted this long worked, though it broke in the end. */
const HEALTHY_CALL_MS = 30_000;
const QUIET_RUN_LIMIT_MS = 30_000;

/** Gives a `Remote` all of `Instance.exec`, usually in one call for each command. */
export class RemoteShell {
  readonly #remote: Remote;
  readonly #env: Readonly<Record<string, string>>;
  readonly #closed = new AbortController();
  /** The folders of finished jobs. The same user's next command removes them. */
  readonly #finishedFolders = { root: new Array<string>(), user: new Array<string>() };

  constructor(remote: Remote, env: Readonly<Record<string, string>> = {}) {
    this.#remote = remote;
    this.#env = env;
  }

  /** Running and later commands reject. */
  close(): void {
    this.#closed.abort(sandboxLost("it was stopped"));
  }

  /** Removes what finished commands printed, which must not enter a snapshot. */
  async tidy(): Promise<void> {
    for (const root of [true, false]) {
      const script = this.#cleanUpScript(root);
      if (script) await this.#runQuietly(script, root);
    }
  }

  readonly exec = async (request: ExecRequest): Promise<number> => {
    this.#closed.signal.throwIfAborted();
    request.signal?.throwIfAborted();
    const root = request.user === "root";
    if (request.user !== undefined && !root) throw unsupported(`this provider cannot run a command as ${request.user}`);
    // Binary requests are our own scripts, which need none of the spec's variables.
    const env = request.binary ? request.env : { ...this.#env, ...request.env };
    const job = new Job({ ...request, env }, this.#remote.scratch ?? "/tmp");
    const start = job.startScript(this.#remote.workdir, root ? "" : this.#remote.prelude);
    const stop = new AbortController();
    const links = [request.signal, this.#closed.signal].map((signal) =>
      onAbort(signal, () => stop.abort(signal?.reason)),
    );
    try {
      const staged = await orAbort(this.#stage(job, start, { ...request, env }), stop.signal);
      return await orAbort(this.#follow(job, this.#cleanUpScript(root) + staged, root, stop.signal), stop.signal);
    } catch (error) {
      this.#closed.signal.throwIfAborted();
      if (!request.signal?.aborted) throw sandboxLost(messageOf(error));
      await this.#runQuietly(job.killScript(), root).catch((failure: unknown) => {
        throw sandboxLost(`a command could not be killed: ${messageOf(failure)}`);
      });
      throw request.signal.reason;
    } finally {
      for (const unlink of links) unlink();
      if (job.started) this.#finishedFolders[root ? "root" : "user"].push(job.folder);
    }
  };

  /** Uploads what cannot be part of the call, and returns the code that starts the job. */
  async #stage(job: Job, start: string, { stdin, env = {}, argv }: ExecRequest): Promise<string> {
    if (job.stdinPath && stdin) await this.#remote.upload(job.stdinPath, Buffer.from(stdin));
    const hasInlineStdin = Boolean(stdin?.length) && !job.stdinPath;
    const mayBeSecret = hasInlineStdin || Object.keys(env).length > 0 || argv.some((word) => redact(word) !== word);
    if (Buffer.byteLength(start) <= MAX_INLINE_BYTES && !(this.#remote.logsScripts && mayBeSecret)) return start;
    const path = `${job.folder}.sh`;
    await this.#remote.upload(path, Buffer.from(`rm -f ${path}\n${start}\n`));
    return `. ${path}`;
  }

  /** A call may be repeated, as only one of them can start the job. */
  async #follow(job: Job, start: string, root: boolean, signal: AbortSignal): Promise<number> {
    const isComplete = (): boolean => job.outcome !== undefined;
    const noExitCode = new Error("a command gave no exit code");
    const isTransient = (error: unknown): boolean => error === noExitCode || !this.#remote.isFinal(error);
    // A call that made progress does not count as a failed try, so a long command is not limited by the number of
    // retries.
    const advance = async (): Promise<void> => {
      const [bytesBefore, began] = [job.bytesReceived, Date.now()];
      const failure = await this.#remote
        .run(job.script(start), { root, signal, onStdout: job.reader(), isComplete })
        .then(
          () => noExitCode,
          (error: unknown) => error,
        );
      const madeProgress = job.bytesReceived > bytesBefore || Date.now() - began > HEALTHY_CALL_MS;
      if (!isComplete() && !(madeProgress && isTransient(failure))) throw failure;
    };
    while (job.outcome === undefined) await withRetries(advance, { isTransient, signal });
    if (job.outcome === "gone") throw new Error("the shell that ran a command, or its files, were removed");
    return job.outcome;
  }

  #cleanUpScript(root: boolean): string {
    const folders = this.#finishedFolders[root ? "root" : "user"].splice(0, 100);
    return folders.length > 0 ? `rm -rf ${folders.join(" ")}\n` : "";
  }

  /** Runs a script that is safe to repeat, and has no output. */
  async #runQuietly(script: string, root: boolean): Promise<void> {
    const signal = AbortSignal.timeout(QUIET_RUN_LIMIT_MS);
    const call = { root, signal, onStdout() {}, isComplete: () => true };
    await withRetries(() => this.#remote.run(script, call), {
      isTransient: (error) => !this.#remote.isFinal(error),
      signal,
    });
  }
}
