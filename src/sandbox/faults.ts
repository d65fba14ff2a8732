import { Fault } from "../core/errors.ts";

export function sandboxLost(cause: string): Fault {
  return new Fault(`the sandbox is gone: ${cause}`, { code: "sandbox-lost", blame: "infrastructure" });
}

/** The eval asked for something that its sandbox cannot do. */
export function unsupported(message: string): Fault {
  return new Fault(message, { code: "sandbox-unsupported", blame: "eval" });
}

export function createFailed(message: string, options: { retryable?: boolean; cause?: unknown } = {}): Fault {
  return new Fault(message, { ...options, code: "sandbox-create-failed", blame: "infrastructure" });
}
