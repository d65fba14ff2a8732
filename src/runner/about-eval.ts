import type { EvalDef } from "../authoring/definitions.ts";
import type { StoredResult } from "../core/result.ts";
import { toStorable } from "../results/storable.ts";

type About = Pick<StoredResult, "description" | "tags" | "metadata">;

/** The fields that a result copies from its eval. A reused result gets today's values. */
export function aboutEval({ description, tags, metadata }: EvalDef): About {
  return { description, tags, metadata: metadata && toStorable(metadata).value };
}
