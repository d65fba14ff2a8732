import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../core/errors.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { registerSecretsIn } from "../../core/redact.ts";
import { plural, printable } from "../../core/text.ts";
import { listed } from "../../reporters/format.ts";
import { write } from "../../reporters/output.ts";
import type { RunOptions } from "../../runner/options.ts";
import { describeFailure } from "../describe-failure.ts";
import { loadEnvFile } from "../env-file.ts";
import { INTERRUPT_SIGNALS, type RunJob } from "../protocol.ts";
import { runReportedJob, type Reporting } from "../supervisor/reported-job.ts";
import { startEarly } from "../supervisor/worker-process.ts";
import { DependencyMap } from "./affected.ts";
import { FileWatch } from "./files.ts";
import { KEY_HELP, readKeys, type Command } from "./keys.ts";

const DEFAULT_BUDGET_USD = 0.5;
/** An editor's save is several events, and "save all" several files. */
const SETTLE_MS = 30;
const SOURCE = /\.([cm]?[jt]sx?|jsonl?|csv|tsv|ya?ml|toml|md|txt)$/;

/** One run of watch mode: why, and how it differs from the command line's. */
interface Round {
  why?: string;
  options: Partial<RunOptions>;
}

export async function watchJob(job: RunJob, reporting: Reporting, budgetUSD = DEFAULT_BUDGET_USD): Promise<ExitCode> {
  const session = new Session(job, reporting, budgetUSD);
  const files = new FileWatch((path, at) => session.noteChange(path, at));
  const stopReading = readKeys((command) => session.onCommand(command));
  const onSignal = (): void => session.end(ExitCode.interrupted);
  for (const signal of INTERRUPT_SIGNALS) process.on(signal, onSignal);
  try {
    return await session.loop(files);
  } finally {
    for (const signal of INTERRUPT_SIGNALS) process.off(signal, onSignal);
    stopReading();
    await files.close();
  }
}

/** A run that is going is never cut short by a save, since it is paid for. What was saved meanwhile runs after it. */
class Session {
  readonly #job: RunJob;
  readonly #reporting: Reporting;
  readonly #budgetUSD: number;
  readonly #map = new DependencyMap();
  readonly #changed = new Map<string, number>();
  #grep: string | undefined;
  #asked: Round | undefined = { options: {} };
  /** The last round, if it has yet to run: it waits for the user to accept its cost, or the project did not load. */
  #pending: (Round & { brokeAt?: number }) | undefined;
  #isRunning = false;
  #exitCode: ExitCode | undefined;
  #wake = (): void => {};

  constructor(job: RunJob, reporting: Reporting, budgetUSD: number) {
    [this.#job, this.#reporting, this.#budgetUSD, this.#grep] = [job, reporting, budgetUSD, job.options.grep];
  }

  async loop(files: FileWatch): Promise<ExitCode> {
    files.add(this.#map.roots, Date.now());
    while (this.#exitCode === undefined) {
      const round = this.#asked ?? this.#roundForChanges();
      this.#asked = undefined;
      if (round) await this.#play(round, files);
      else await new Promise<void>((wake) => (this.#wake = wake)).then(() => sleep(SETTLE_MS));
    }
    return this.#exitCode;
  }

  noteChange(path: string, at: number): void {
    this.#changed.set(path, at);
    this.#wake();
  }

  end(exitCode: ExitCode): void {
    this.#exitCode ??= exitCode;
    this.#wake();
  }

  onCommand(command: Command): void {
    if (command.do === "quit" || command.do === "interrupt") {
      this.end(command.do === "quit" ? ExitCode.holds : ExitCode.interrupted);
      // A terminal in raw mode sends no signal, and that is how a run is stopped.
      if (this.#isRunning) process.kill(process.pid, "SIGINT");
      return;
    }
    if (command.do === "filter") this.#filterBy(command.pattern);
    if (command.do === "all") this.#asked = { why: "running all that is selected", options: {} };
    if (command.do === "failed") {
      const retry = this.#job.kind === "run" ? { force: true, retry: true } : {};
      this.#asked = { why: "trying the failed again", options: { failed: true, ...retry } };
    }
    if (command.do === "confirm" && this.#pending && !this.#pending.brokeAt)
      this.#asked = { options: { ...this.#pending.options, askAboveUSD: undefined } };
    this.#wake();
  }

  #filterBy(pattern: string): void {
    try {
      this.#grep = pattern === "" ? undefined : new RegExp(pattern).source;
      this.#asked = { why: pattern ? `running the evals that match ${pattern}` : "the filter is off", options: {} };
    } catch (error) {
      say(messageOf(error));
    }
  }

  #roundForChanges(): Round | undefined {
    const { json, junit, markdown } = this.#reporting;
    const changed = [...this.#changed.keys()].filter(
      (path) => ![json, junit, markdown].some((own) => own && resolve(own) === resolve(path)),
    );
    const found = changed.length > 0 ? this.#map.affectedBy(changed) : [];
    // The imports of a file that does not load are unknown, so any saved source may be the fix. Files that the failed
    // round itself wrote do not count.
    const { brokeAt = Infinity } = this.#pending ?? {};
    const mayMend = [...this.#changed].some(([path, at]) => at > brokeAt && SOURCE.test(path));
    this.#changed.clear();
    if (found !== "all" && found.length === 0 && !mayMend) return undefined;
    const pending = this.#pending && (this.#pending.options.affected ?? "all");
    const { sample, limit } = this.#job.options;
    const why = `${listed(changed, 3)} changed`;
    // A sample is drawn from all the evals.
    if (found === "all" || pending === "all" || sample !== undefined || limit !== undefined)
      return { why, options: {} };
    const affected = [...new Set([...found, ...(pending ?? [])])];
    return { why: `${why}, which affects ${plural(affected.length, "eval file")}`, options: { affected } };
  }

  async #play(round: Round, files: FileWatch): Promise<void> {
    const options = { ...this.#job.options, grep: this.#grep, askAboveUSD: this.#budgetUSD, ...round.options };
    const reporting = options.failed ? { ...this.#reporting, gate: {} } : this.#reporting;
    const startedAt = Date.now();
    if (round.why) say(`\n${round.why}`);
    [this.#pending, this.#isRunning] = [undefined, true];
    try {
      loadEnvFile();
      registerSecretsIn(process.env);
      await runReportedJob({ ...this.#job, options }, reporting, {
        dependencies: (dependencies) => (this.#map.learn(dependencies), files.add(this.#map.roots, startedAt)),
        declined: ({ reason, message }) => {
          if (reason === "over-budget") this.#pending = round;
          say(reason === "over-budget" ? `not started: ${message}. Press y to run it.` : message);
        },
      });
    } catch (error) {
      write(process.stderr, describeFailure(error));
      this.#pending = { ...round, brokeAt: Date.now() };
      files.add(["."], startedAt);
    }
    this.#isRunning = false;
    if (this.#exitCode !== undefined) return;
    startEarly();
    await files.ready();
    say(`watching for changes${this.#grep ? `, of evals that match ${this.#grep}` : ""}. ${KEY_HELP}`);
  }
}

function say(text: string): void {
  write(process.stderr, `${printable(text)}\n`);
}
