import type { Project } from "../../project/load.ts";
import type { Declined } from "../protocol.ts";
import type { ServicePool } from "../services/pool.ts";
import type { Outbox } from "./outbox.ts";

export interface JobContext {
  project: Project;
  outbox: Outbox;
  /** Aborted on an interrupt. */
  signal: AbortSignal;
  isWatched?: boolean;
  services: ServicePool;
}

/** Ends a job of watch mode before it starts anything. */
export class Decline extends Error {
  readonly reason: Declined["reason"];

  constructor(reason: Declined["reason"], message: string) {
    super(message);
    this.reason = reason;
  }
}
