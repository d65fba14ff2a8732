import { UsageError } from "../../core/errors.ts";
import { onSecret, registerSecretsIn } from "../../core/redact.ts";
import { useConfig, type Wanted } from "../../project/discover.ts";
import { onDataWarning } from "../../project/formats/warnings.ts";
import { loadProject, type Project } from "../../project/load.ts";
import { Modules } from "../../project/modules.ts";
import { watchRequests } from "../../project/requests.ts";
import { filesOfReporters } from "../../reporters/report-file.ts";
import { wantedBy, type Message } from "../protocol.ts";
import { ServicePool } from "../services/pool.ts";
import { Decline } from "./context.ts";
import { receiveAssignment } from "./control.ts";
import { describeUncaught, exit, guardProcess } from "./guards.ts";
import { doJob } from "./jobs.ts";
import { endIfOrphaned } from "./orphan.ts";
import { Outbox } from "./outbox.ts";

/** The process in which the user's code runs. Its supervisor prints, and decides the exit code. */
export async function work(): Promise<never> {
  const modules = new Modules();
  const { job, env, brief, compiled, config, isWatched, services: kept, signal } = await receiveAssignment();
  useConfig(config);
  modules.offer(compiled);
  watchRequests();
  const outbox = new Outbox(brief);
  Object.assign(process.env, env);
  registerSecretsIn(process.env);
  onSecret((value) => outbox.emit({ type: "secret", value }));
  onDataWarning((message) => outbox.notice("warning", "data", message));
  try {
    const debug = job.kind === "run" || job.kind === "replay" ? job.options.debug : undefined;
    const debugging = debug && (await import("./debugger.ts"));
    if (debug) debugging?.openDebugger(debug);
    const project = await load(modules, outbox, signal, wantedBy(job));
    if (debug?.breaks) debugging?.breakInTests(project.evals);
    const services = new ServicePool(kept, (now) => outbox.emit({ type: "services", services: now }));
    const exitCode = await doJob(job, { project, outbox, signal, isWatched, services }).finally(
      debugging?.closeDebugger,
    );
    return leave(outbox, { type: "done", exitCode });
  } catch (error) {
    if (error instanceof Decline)
      return leave(outbox, { type: "done", declined: { reason: error.reason, message: error.message } });
    return leave(outbox, signal.aborted ? { type: "done" } : refusal(error));
  }
}

/** An interrupt or a stray error while the project loads ends the process at once, as there is nothing to clean up. */
async function load(modules: Modules, outbox: Outbox, signal: AbortSignal, wanted?: Wanted): Promise<Project> {
  let isLoading = true;
  signal.addEventListener("abort", () => isLoading && leave(outbox, { type: "done" }));
  guardProcess(outbox, (error) => {
    const cause = describeUncaught(error);
    const remedy = "Await the promise, or catch its error.";
    if (isLoading) leave(outbox, refusal(new UsageError(`the project does not load: ${cause}`, remedy)));
    outbox.notice("warning", "stray-error", `an error came from outside any attempt: ${cause}`);
  });
  const project = await loadProject(
    modules,
    {
      loading: (file) => outbox.emit({ type: "loading", file }),
      reporters: (reporters) => outbox.emit({ type: "report-files", files: filesOfReporters(reporters) }),
      warn: (message) => outbox.notice("warning", "definition", message),
    },
    wanted,
  );
  // A rejection that a file left behind is reported only once the microtasks have run out.
  await new Promise(setImmediate);
  isLoading = false;
  outbox.emit({ type: "loading" });
  // The project's own code may have loaded more keys.
  registerSecretsIn(process.env);
  return project;
}

function leave(outbox: Outbox, last: Message): never {
  outbox.emit(last);
  endIfOrphaned();
  return exit(0);
}

function refusal(error: unknown): Message {
  if (error instanceof UsageError) return { type: "refused", message: error.message, remedy: error.remedy };
  return { type: "refused", message: describeUncaught(error) };
}
