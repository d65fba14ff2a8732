import { RESERVED_METRICS } from "../core/metric-names.ts";
import type { RecordedMetric } from "../core/result.ts";
import { oneOf, rule, text } from "../core/rules.ts";
import { objectOf } from "../core/schema.ts";
import { requireArgument, requireMatch } from "../scoring/arguments.ts";

/** A comma would split the name in `--metric a,b`. */
const NAME = rule(
  `a name that has no comma and is none of ${RESERVED_METRICS.join(", ")}`,
  (name) => text.accepts(name) && !String(name).includes(",") && !RESERVED_METRICS.includes(String(name)),
);
const OPTIONS = objectOf({ better: oneOf("higher", "lower") }, [], 'options such as { better: "lower" }');

export function toMetric(name: string, value: number, options?: Pick<RecordedMetric, "better">): RecordedMetric {
  requireArgument("t.metric", name, NAME);
  requireArgument("t.metric", value, rule(`a finite number for "${name}"`, Number.isFinite));
  requireMatch("t.metric", options, OPTIONS);
  return { name, value, better: options?.better };
}
