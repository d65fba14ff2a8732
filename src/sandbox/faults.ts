import { Fault, messageOf } from "../core/errors.ts";
import type { ServiceLog } from "../core/result.ts";
import { isTransientStatus } from "../core/transient.ts";
import { clip } from "../core/text.ts";

export function sandboxLost(cause: string): Fault {
  return new Fault(`the sandbox is gone: ${cause}`, { code: "sandbox-lost" });
}

/** A file could not be read or written because of what lies at its path. */
export class BlockedPath extends Fault {
  /** Permission was refused, as opposed to a file standing where a folder should be, or the like. */
  readonly isRefusal: boolean;

  constructor(message: string, isRefusal: boolean) {
    super(message, { code: "sandbox-io", kind: "wrong-path" });
    this.isRefusal = isRefusal;
  }
}

/** The eval could not reach a file, because of what the agent did to the workspace. */
export class BrokenWorkspace extends Fault {
  constructor(message: string, code: "sandbox-io" | "file-missing" = "sandbox-io") {
    super(message, { code, kind: "agent-obstacle" });
  }
}

/** A sandbox could not be suspended, and runs on until its service ends it. */
export class NotSuspended extends Fault {
  readonly expiresAt: string | undefined;

  constructor(cause: unknown, expiresAt: string | undefined) {
    super(messageOf(cause) + (expiresAt ? ` (it expires at ${expiresAt})` : ""), {
      code: "sandbox-suspend-failed",
      cause,
    });
    this.expiresAt = expiresAt;
  }
}

/** The eval asked for something that its sandbox cannot do. */
export function unsupported(message: string): Fault {
  return new Fault(message, { code: "sandbox-unsupported" });
}

export function createFailed(
  message: string,
  options: { retryable?: boolean; fatal?: boolean; cause?: unknown } = {},
): Fault {
  return new Fault(message, { ...options, code: "sandbox-create-failed" });
}

/** By the service's HTTP status, if it gave one: a transient fault is tried again, and bad credentials end the experiment. */
export function refusedCreate(
  service: string,
  cause: unknown,
  status: number | undefined,
  { retryable = isTransientStatus(status) }: { retryable?: boolean } = {},
): Fault {
  const message = `${service} could not make a sandbox: ${clip(messageOf(cause), 1000)}`;
  return createFailed(message, { retryable, fatal: status === 401 || status === 403, cause });
}

/** A Compose project did not come up. */
export class ServicesFailed extends Fault {
  readonly logs: ServiceLog[];

  constructor(message: string, logs: ServiceLog[]) {
    super(message, { code: "sandbox-create-failed" });
    this.logs = logs;
  }
}
