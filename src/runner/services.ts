import type * as Semaphore from "effect/Semaphore";
import type { Config } from "../authoring/definitions.ts";
import type { CodeInputs } from "../project/code-inputs.ts";
import type { Provider } from "../sandbox/provider.ts";
import type { PreparedImages } from "./prepared-images.ts";
import type { RunEvent } from "./events.ts";
import type { RunOptions } from "./options.ts";
import type { RunTelemetry } from "./telemetry.ts";

export type NoticeLevel = Extract<RunEvent, { type: "notice" }>["level"];

export interface Announcer {
  emit(event: RunEvent): void;
  /** The same message is given once. */
  notice(level: NoticeLevel, code: string, message: string): void;
}

/** What the attempts of one run share. */
export interface RunServices extends Announcer {
  config: Config;
  options: RunOptions;
  code: CodeInputs;
  prepared: PreparedImages;
  creationSlots(provider: Provider): Semaphore.Semaphore;
  openTelemetry: RunTelemetry["open"];
}
