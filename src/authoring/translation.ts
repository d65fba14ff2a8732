import type { TaskEquipment } from "../agents/agent.ts";
import type { Environment } from "../sandbox/provider.ts";
import type { PrepareHook } from "../sandbox/spec.ts";
import type { EvalDef } from "./definitions.ts";

/** What an eval that was translated from another format asks of the runner, beyond what authors can. */
export interface Translation {
  /** The reasons why it cannot run at all. */
  refusals?: string[];
  /** If it cannot run, it is skipped, and does not stop the run. */
  skips?: boolean;
  /** Shown when it loads. */
  warnings?: string[];
  /** The environments of the other sandboxes that it opens. */
  environments?: Environment[];
  /** Slow setup, after the spec's own. Evals with the same `identity` start from one snapshot of its outcome. */
  prepare?: { hook: PrepareHook; identity: unknown };
  equipment?: TaskEquipment;
  /** Default: the sandbox's own user. */
  agentUser?: string;
  /** For building and starting the sandbox. */
  startLimitMs?: number;
  /** The whole machine is graded, so the diff is only a record, and a replay may lack what mattered. */
  gradesMachine?: boolean;
  usesJudge?: boolean;
  /** Its tests may read what the agent's CLI wrote, so the turns keep that. */
  readsAgentOutput?: boolean;
}

const TRANSLATION = Symbol("translation");

type Translated = EvalDef & { [TRANSLATION]?: Translation };

export function withTranslation(definition: EvalDef, translation: Translation): Translated {
  return { ...definition, [TRANSLATION]: translation };
}

export function translationOf(definition: Translated): Translation {
  return definition[TRANSLATION] ?? {};
}
