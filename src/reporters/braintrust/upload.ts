import { codeOf, messageOf } from "../../core/errors.ts";
import { redactDeep } from "../../core/redact.ts";
import type { EvalResult } from "../../core/result.ts";
import { line } from "../../core/text.ts";
import { withStored } from "../stored-results.ts";
import type { BraintrustConfig } from "./reporter.ts";
import { rowOf } from "./row.ts";

export interface Upload {
  add(result: EvalResult): void;
  /** Adds those of the run's results that were reused, and waits until all has been sent. Rejects if any was lost. */
  finish(results: readonly EvalResult[]): Promise<void>;
}

export async function startUpload(config: BraintrustConfig, about: Record<string, unknown>): Promise<Upload> {
  const { BraintrustState, init } = await importSdk();
  const { project, projectId, metadata, apiKey, ...options } = config;
  const errors: unknown[] = [];
  const experiment = init({
    ...options,
    ...(projectId ? { projectId } : { project: project || "niceeval" }),
    apiKey: apiKey || undefined,
    metadata: redactDeep({ ...about, ...metadata }),
    setCurrent: false,
    // Without this, the SDK drops rows that the service refuses, and its flush still succeeds.
    state: new BraintrustState({ onFlushError: (error) => errors.push(error) }),
  });
  const added = new Set<string | undefined>();
  const add = (result: EvalResult): void => {
    added.add(result.locator);
    experiment.log(redactDeep(rowOf(result)));
  };
  return {
    add,
    async finish(results) {
      for (const [result, stored] of withStored(results.filter(({ locator }) => !added.has(locator))))
        add({ ...result, events: await stored?.events() });
      await experiment.flush();
      const summary = await experiment.summarize({ summarizeScores: false }).catch((error) => void errors.push(error));
      if (!summary || errors.length > 0) throw lostUpload(errors.at(-1));
      console.log(`Braintrust: ${summary.experimentUrl}`);
    },
  };
}

function lostUpload(cause: unknown): Error {
  const remedy = "They are stored here, and the next run sends those that it reuses.";
  return new Error(`Braintrust did not get all results. ${remedy} Its SDK said: ${line(messageOf(cause), 400)}`, {
    cause,
  });
}

async function importSdk(): Promise<typeof import("braintrust")> {
  try {
    return await import("braintrust");
  } catch (error) {
    if (codeOf(error) !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new Error("nothing is sent to Braintrust. Run `npm install --save-dev braintrust zod`.", { cause: error });
  }
}
