import { isRecord } from "./json.ts";

/** Whose fault an error is. Only the agent's errors count against a pass rate. */
export type Blame = "agent" | "eval" | "judge" | "infrastructure";

/** The command cannot start. The CLI prints the message and the remedy, with no stack, and exits 2. */
export class UsageError extends Error {
  override readonly name = "UsageError";
  readonly remedy: string | undefined;

  constructor(message: string, remedy?: string, options?: ErrorOptions) {
    super(message, options);
    this.remedy = remedy;
  }
}

export interface FaultOptions extends ErrorOptions {
  /** Stable and kebab-case, such as `sandbox-lost`. */
  code: string;
  /** Tells apart the errors of one code that have different causes. */
  kind?: string;
  /** Trying again may help: a rate limit or a transient outage. */
  retryable?: boolean;
  /** Every further attempt of the experiment would meet the same fault, as with bad credentials. */
  fatal?: boolean;
}

/** An error that knows its code, wherever in an attempt it is thrown. `blameFor` says whose fault that is. */
export class Fault extends Error {
  override readonly name: string = "Fault";
  readonly code: string;
  readonly kind: string | undefined;
  readonly retryable: boolean;
  readonly fatal: boolean;

  constructor(message: string, options: FaultOptions) {
    super(message, options);
    this.code = options.code;
    this.kind = options.kind;
    this.retryable = options.retryable ?? false;
    this.fatal = options.fatal ?? false;
  }
}

/** Throw this from an agent, hook or eval when no further attempt of the experiment can succeed. */
export class ExperimentFatalError extends Fault {
  override readonly name = "ExperimentFatalError";

  constructor(message: string, options?: ErrorOptions) {
    super(message, { ...options, code: "experiment-fatal", fatal: true });
  }
}

/** Anything can be thrown, such as an API's plain error object, or one that cannot be turned into a string. */
export function messageOf(error: unknown): string {
  try {
    if (!isRecord(error)) return String(error);
    return typeof error.message === "string" ? error.message : JSON.stringify(error);
  } catch {
    return "an error that cannot be read";
  }
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

const SHORTAGES: Record<string, string> = {
  ENOSPC: "the disk is full",
  EDQUOT: "the disk quota is used up",
  EMFILE: "too many files are open; raise `ulimit -n`, or lower --max-concurrency",
  ENFILE: "too many files are open on this machine",
  ENOMEM: "the machine is out of memory",
};

/** What the machine ran out of, if that is behind an error or its cause. */
export function shortageBehind(error: unknown): string | undefined {
  const codes = [error, error instanceof Error ? error.cause : undefined].map(codeOf);
  const code = codes.find((each) => each !== undefined && Object.hasOwn(SHORTAGES, each));
  return code && `${SHORTAGES[code]} (${code})`;
}
