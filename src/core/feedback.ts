import type { JsonValue } from "./json.ts";

export interface ProgressUpdate {
  message: string;
  current?: number;
  total?: number;
}

export interface DiagnosticInput {
  code: string;
  level: "warning" | "error";
  message: string;
  data?: Record<string, JsonValue>;
  /** Repeats of one key are stored once, with a count. */
  dedupeKey?: string;
}

/** How agents, hooks and providers tell the user what is going on. Neither call affects the verdict. */
export interface Feedback {
  /** Shown live, and stored only when the attempt times out. */
  progress(update: ProgressUpdate): void;
  /** Stored with the attempt. */
  diagnostic(diagnostic: DiagnosticInput): void;
}

export type Cleanup = () => void | Promise<void>;
