import type { Reporter } from "../../authoring/reporter.ts";
import { registerSecret } from "../../core/redact.ts";
import { anyText, boolean, object } from "../../core/rules.ts";
import { checkOptions } from "../../sandbox/providers/options.ts";
import type { Upload } from "./upload.ts";

export interface BraintrustConfig {
  /** Default: `niceeval`. */
  project?: string;
  /** Wins over `project`. */
  projectId?: string;
  /** Braintrust's name for the run. Default: one that it makes up. */
  experiment?: string;
  baseExperiment?: string;
  baseExperimentId?: string;
  /** Adds to the experiment of that name, if there is one. */
  update?: boolean;
  metadata?: Record<string, unknown>;
  /** Default: BRAINTRUST_API_KEY. */
  apiKey?: string;
}

const RULES = {
  project: anyText,
  projectId: anyText,
  experiment: anyText,
  baseExperiment: anyText,
  baseExperimentId: anyText,
  update: boolean,
  metadata: object,
  apiKey: anyText,
};

/** Sends a run to Braintrust as one experiment, with a row for each attempt. It needs the package `braintrust`. */
export function Braintrust(config: BraintrustConfig = {}): Reporter {
  checkOptions("Braintrust", config, RULES);
  registerSecret(config.apiKey);
  // It stays undefined if the start fails, which is then told once.
  let upload: Upload | undefined;
  return {
    async onRunStart(evals, agent) {
      const { startUpload } = await import("./upload.ts");
      upload = await startUpload(config, { agent: agent.name, evals: evals.map(({ id }) => id) });
    },
    onEvalComplete: (result) => upload?.add(result),
    onRunComplete: ({ results }) => upload?.finish(results),
  };
}
