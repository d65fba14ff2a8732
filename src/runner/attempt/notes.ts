import type { DiagnosticInput, Feedback, ProgressUpdate } from "../../core/feedback.ts";
import type { Diagnostic } from "../../core/result.ts";
import { clip } from "../../core/text.ts";

const KEPT_MESSAGES = 20;
const MAX_MESSAGE = 500;
const MAX_DIAGNOSTICS = 200;
const MAX_DIAGNOSTIC_MESSAGE = 8000;

/** The progress messages and diagnostics of one attempt. */
export class Notes {
  readonly recentProgress: string[] = [];
  readonly diagnostics: Diagnostic[] = [];
  readonly #byKey = new Map<string, Diagnostic>();
  readonly #onProgress: (message: string) => void;

  constructor(onProgress: (message: string) => void) {
    this.#onProgress = onProgress;
  }

  feedback(phase: () => string): Feedback {
    return {
      progress: (update) => this.#progress(update),
      diagnostic: (diagnostic) => this.add(diagnostic, phase()),
    };
  }

  add({ code, level, message, data, dedupeKey }: DiagnosticInput, phase: string): void {
    const earlier = dedupeKey === undefined ? undefined : this.#byKey.get(dedupeKey);
    if (earlier) earlier.count = (earlier.count ?? 1) + 1;
    if (earlier || this.diagnostics.length >= MAX_DIAGNOSTICS) return;
    const diagnostic: Diagnostic = {
      code: String(code),
      level: level === "error" ? "error" : "warning",
      message: clip(String(message), MAX_DIAGNOSTIC_MESSAGE),
      phase,
      data,
    };
    this.diagnostics.push(diagnostic);
    if (dedupeKey !== undefined) this.#byKey.set(dedupeKey, diagnostic);
  }

  #progress({ message, current, total }: ProgressUpdate): void {
    const count = current === undefined ? "" : ` (${current}${total === undefined ? "" : `/${total}`})`;
    const text = clip(`${message}${count}`, MAX_MESSAGE);
    if (this.recentProgress.push(text) > KEPT_MESSAGES) this.recentProgress.shift();
    this.#onProgress(text);
  }
}
