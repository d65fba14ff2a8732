import type * as Effect from "effect/Effect";
import type * as Semaphore from "effect/Semaphore";
import type { Config } from "../authoring/definitions.ts";
import type { AttemptEvidence } from "../core/evidence.ts";
import type { CodeInputs } from "../project/code-inputs.ts";
import type { Provider } from "../sandbox/provider.ts";
import type { App, DeclaredService } from "./app.ts";
import type { PreparedSnapshots } from "./sandboxes/snapshots.ts";
import type { Pace } from "./schedule/pace.ts";
import type { RunEvent } from "./events.ts";
import type { RunOptions } from "./options.ts";
import type { RunTelemetry } from "./attempt/telemetry.ts";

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
  /** The project's own reporters also get the evidence of an attempt that has ended. */
  emit(event: RunEvent, evidence?: AttemptEvidence): void;
  reportersIdle: Effect.Effect<void>;
  snapshots: PreparedSnapshots;
  app: App;
  /** The ids of the experiments that use the service. */
  experimentsWith(service: DeclaredService): string[];
  /** By the experiment's id. */
  paces: Map<string, Pace>;
  creationSlots(provider: Provider): Semaphore.Semaphore;
  openTelemetry: RunTelemetry["open"];
}
