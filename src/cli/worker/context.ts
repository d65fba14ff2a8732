import type { Project } from "../../project/load.ts";
import type { Outbox } from "./outbox.ts";

export interface JobContext {
  project: Project;
  outbox: Outbox;
  /** Aborted on an interrupt. */
  signal: AbortSignal;
}
