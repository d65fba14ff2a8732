import type { EvalDef } from "../authoring/definitions.ts";
import type { StoredResult } from "../core/result.ts";
import { toStorable } from "../results/storable.ts";

type About = Pick<StoredResult, "description" | "tags" | "metadata">;

/** What a result repeats of its eval. One that is reused takes these anew. */
export function aboutEval({ description, tags, metadata }: EvalDef): About {
  return { description, tags, metadata: metadata && toStorable(metadata).value };
}
