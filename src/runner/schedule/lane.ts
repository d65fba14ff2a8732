import { countsInRate, standingOf, type StoredResult } from "../../core/result.ts";
import type { DropReason } from "../events.ts";

/** What the scheduler needs to know of an attempt. */
export interface Job {
  evalId: string;
  /** Only its judge is asked, which under early exit may make the eval's other attempts needless. */
  isRegrade?: boolean;
}

export interface Ending {
  /** Absent when the attempt was interrupted, because another of its eval had passed. */
  result?: StoredResult;
  costUSD?: number;
  /** No further attempt of the experiment, or of the whole run, can succeed. */
  fatal?: "experiment" | "run";
}

export interface LaneSettings {
  maxConcurrency?: number;
  earlyExit: boolean;
  budget?: number;
  /** The mean cost of an attempt in earlier runs. */
  expectedCostUSD?: number;
}

export type Admission<J> = { job: J; drop?: DropReason } | undefined;

/** Sums of decimals drift: five times 0.1 must reach 0.5. */
const COST_TOLERANCE = 1e-9;

/** One experiment's queue. Everything about an attempt's start is decided here, at the moment that a slot is free. */
export class Lane<J extends Job> {
  readonly settings: LaneSettings;
  readonly running = new Set<J>();
  spentUSD = 0;
  #jobs: readonly J[];
  #next = 0;
  #pricedAttempts = 0;
  #sawCostlessAttempt = false;
  #isStopped = false;
  readonly #closed = new Map<string, DropReason>();
  readonly #lastErrorCode = new Map<string, string>();

  constructor(jobs: readonly J[], settings: LaneSettings) {
    this.#jobs = [...jobs.filter((job) => job.isRegrade), ...jobs.filter((job) => !job.isRegrade)];
    this.settings = settings;
  }

  /** It was stopped or has spent its budget, so it would drop any further job. */
  get isOver(): boolean {
    return this.#isStopped || this.#reaches(this.spentUSD);
  }

  /** Takes jobs that have not been admitted out of the queue. */
  withdraw(isTaken: (job: J) => boolean): J[] {
    const waiting = this.#jobs.slice(this.#next);
    [this.#jobs, this.#next] = [waiting.filter((job) => !isTaken(job)), 0];
    return waiting.filter(isTaken);
  }

  enqueue(jobs: readonly J[]): void {
    this.#jobs = this.#jobs.concat(jobs);
  }

  /** The next job, to start or to drop. Undefined when there is none, or it has to wait. */
  admit(): Admission<J> {
    const job = this.#jobs[this.#next];
    if (!job) return undefined;
    const drop = this.#reasonToDrop(job);
    if (!drop && this.#mustWait(job)) return undefined;
    this.#next++;
    if (!drop) this.running.add(job);
    return { job, drop };
  }

  /** Returns the running jobs that are no longer wanted. */
  finish(job: J, { result, costUSD, fatal }: Ending): J[] {
    this.running.delete(job);
    if (fatal) this.stop();
    if (costUSD !== undefined) {
      this.spentUSD += costUSD;
      if (result) this.#pricedAttempts++;
    }
    if (!result) return [];
    if (costUSD === undefined && countsInRate(result)) this.#sawCostlessAttempt = true;
    this.#noteError(job, result);
    if (!this.settings.earlyExit || result.verdict !== "passed") return [];
    this.#closed.set(job.evalId, "early-exit");
    return [...this.running].filter(({ evalId }) => evalId === job.evalId);
  }

  /**
   * Charges the cost of a try that is about to be restarted. Returns false, and charges nothing, if that would use up
   * the budget.
   */
  charge(costUSD: number): boolean {
    if (this.#reaches(this.spentUSD + costUSD)) return false;
    this.spentUSD += costUSD;
    return true;
  }

  stop(): void {
    this.#isStopped = true;
  }

  #reasonToDrop({ evalId }: J): DropReason | undefined {
    const reason = this.#closed.get(evalId) ?? (this.#isStopped ? "fatal" : undefined);
    // A running attempt may yet pass, and so make this one needless rather than undone.
    return reason ?? (this.running.size === 0 && this.#reaches(this.spentUSD) ? "budget" : undefined);
  }

  #mustWait(job: J): boolean {
    const { maxConcurrency = Infinity, budget, expectedCostUSD, earlyExit } = this.settings;
    if (this.running.size >= maxConcurrency) return true;
    if (earlyExit && [...this.running].some(({ evalId, isRegrade }) => isRegrade && evalId === job.evalId)) return true;
    if (budget === undefined || this.running.size === 0) return false;
    const mean = this.#pricedAttempts > 0 ? this.spentUSD / this.#pricedAttempts : expectedCostUSD;
    return mean === undefined ? !this.#sawCostlessAttempt : this.#reaches(this.spentUSD + this.running.size * mean);
  }

  #reaches(costUSD: number): boolean {
    return costUSD >= (this.settings.budget ?? Infinity) - COST_TOLERANCE;
  }

  /** The agent's own errors are samples like failures, so they never stop an eval. */
  #noteError({ evalId }: J, result: StoredResult): void {
    const code = standingOf(result) === "unknown" ? result.error?.code : undefined;
    const isRepeat = code !== undefined && this.#lastErrorCode.get(evalId) === code;
    if (isRepeat && !this.#closed.has(evalId)) this.#closed.set(evalId, "fail-fast");
    if (code === undefined) this.#lastErrorCode.delete(evalId);
    else this.#lastErrorCode.set(evalId, code);
  }
}
