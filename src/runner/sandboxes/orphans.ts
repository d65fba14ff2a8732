import type { PlannedAttempt } from "../plan/plan.ts";
import type { Announcer } from "../services.ts";

/** Goes on beside the run, and never holds it up or fails it. */
export async function mentionOrphans(plan: readonly PlannedAttempt[], { notice }: Announcer): Promise<void> {
  const providers = new Map(
    plan.flatMap(({ decision, experiment: { sandbox } }) =>
      sandbox && ["run", "replay"].includes(decision.action)
        ? [[sandbox.provider.name, sandbox.provider] as const]
        : [],
    ),
  );
  await Promise.allSettled(
    [...providers].map(async ([name, provider]) => {
      const { orphansAmong } = await import("../../sandbox/access.ts");
      const { length } = orphansAmong(await provider.list());
      const count = length === 1 ? `a ${name} sandbox` : `${length} ${name} sandboxes`;
      if (length > 0)
        notice("warning", "orphans", `a run that has ended left ${count}. \`niceeval sandbox prune\` cleans up.`);
    }),
  );
}
