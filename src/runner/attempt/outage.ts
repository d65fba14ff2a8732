import * as Effect from "effect/Effect";
import { SERVICE_DIED } from "../../scoring/blame.ts";
import type { Attempt } from "./context.ts";
import { failure } from "./failure.ts";

/**
 * Checks that the experiment's services are still up after the attempt, and returns true if one is not. Watching for
 * their exit would not be enough: the adapter sees the failure sooner, and a wrapper such as nodemon outlives its
 * server.
 */
export const noteOutage = Effect.fnUntraced(function* ({ planned, services, journal }: Attempt) {
  if (planned.decision.action === "replay") return false;
  for (const service of planned.experiment.services) {
    const message = yield* Effect.promise(() => services.app.outageOf(service));
    if (message === undefined) continue;
    journal.failures.push(failure({ code: SERVICE_DIED, phase: "agent.run", message }));
    const stopped = services.experimentsWith(service);
    for (const id of stopped) services.paces.get(id)?.stop(`the service at ${service.address} has died`);
    services.notice("error", "experiment-stopped", `no further attempt of ${stopped.join(", ")} starts: ${message}`);
    return true;
  }
  return false;
});
