import type { EvidenceCoverage } from "./coverage.ts";
import type { StreamEvent } from "./events.ts";
import type { Usage } from "./usage.ts";

export interface InputFile {
  filename?: string;
  mimeType: string;
  dataBase64: string;
}

export interface InputResponse {
  requestId: string;
  optionId?: string;
  text?: string;
}

export interface TurnInput {
  text: string;
  files?: InputFile[];
  responses?: InputResponse[];
}

export type TurnStatus = "completed" | "failed" | "waiting";

export interface Turn {
  events: StreamEvent[];
  status: TurnStatus;
  data?: unknown;
  usage?: Usage;
  /** Lowers the agent's coverage for this turn. It cannot raise it. */
  coverage?: EvidenceCoverage;
}
