import type { App } from "../../runner/app.ts";
import { callsAgent } from "../../runner/plan/facts.ts";
import type { RunPlan } from "../../runner/plan/plan.ts";
import type { Announcer } from "../../runner/services.ts";
import type { JobContext } from "./context.ts";
import { withGlobalSetup } from "./global-setup.ts";

/**
 * Starts the services and then runs `globalSetup`, if an agent will be called. A replay gets neither: a fresh application
 * knows nothing of the recorded turns, so a check on its state would fail work that was right.
 */
export async function withApp(
  plan: RunPlan,
  announcer: Announcer,
  { services, signal, isWatched }: JobContext,
  work: (app: App) => Promise<void>,
): Promise<void> {
  const workWith = (setupFiles: App["setupFiles"]): Promise<void> =>
    work({ isForeign: (each) => services.isForeign(each), outageOf: (each) => services.outageOf(each), setupFiles });
  if (!plan.experiments.some(({ attempts }) => callsAgent(attempts))) return workWith({});
  try {
    await services.serve(plan, announcer, signal);
    const { globalSetup } = plan.config;
    await (globalSetup ? withGlobalSetup(globalSetup, { notice: announcer.notice, signal }, workWith) : workWith({}));
  } finally {
    // The supervisor would stop them too, but a run that waits for this one needs their ports first.
    if (!isWatched) await services.stop();
  }
}
