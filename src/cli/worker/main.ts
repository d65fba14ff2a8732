import { Socket } from "node:net";
import { UsageError } from "../../core/errors.ts";
import type { ExitCode } from "../../core/exit-codes.ts";
import { onSecret, registerSecretsIn } from "../../core/redact.ts";
import { loadProject, type Project } from "../../project/load.ts";
import { Modules } from "../../project/modules.ts";
import { CLEANUP_GRACE_MS, CONTROL_DESCRIPTOR, type Job, type Message } from "../protocol.ts";
import { describeStray, exit, guardProcess } from "./guards.ts";
import { doJob } from "./jobs.ts";
import { Outbox } from "./outbox.ts";

/** The process in which the user's code runs. Its supervisor prints, and decides the exit code. */
export async function work(): Promise<never> {
  const outbox = new Outbox();
  const modules = new Modules();
  const { job, signal } = await receiveJob();
  const leave = (last: Message): never => {
    outbox.emit(last);
    return exit(0);
  };
  let loading: string | undefined;
  guardProcess(outbox, (error) => {
    if (loading)
      leave(
        refusal(
          new UsageError(
            `the project does not load: ${describeStray(error)}`,
            "Await the promise, or catch its error.",
          ),
        ),
      );
    outbox.notice("warning", "stray-error", `an error came from outside any attempt: ${describeStray(error)}`);
  });
  const onLoading = (file?: string): void => outbox.emit({ type: "loading", file: (loading = file) });
  try {
    signal.addEventListener("abort", () =>
      loading ? leave({ type: "done" }) : setTimeout(exit, CLEANUP_GRACE_MS + 1000, 1).unref(),
    );
    const project = await load(modules, outbox, onLoading);
    const exitCode: ExitCode | undefined = await doJob(job, { project, outbox, signal });
    return leave({ type: "done", exitCode });
  } catch (error) {
    return leave(signal.aborted ? { type: "done" } : refusal(error));
  }
}

async function load(modules: Modules, outbox: Outbox, loading: (file?: string) => void): Promise<Project> {
  registerSecretsIn(process.env);
  onSecret((value) => outbox.emit({ type: "secret", value }));
  const project = await loadProject(modules, {
    loading,
    warn: (message) => outbox.notice("warning", "definition", message),
  });
  // A rejection that a file left behind is reported only once the microtasks have run out.
  await new Promise(setImmediate);
  loading();
  // The project's own code may have loaded more keys.
  registerSecretsIn(process.env);
  return project;
}

function receiveJob(): Promise<{ job: Job; signal: AbortSignal }> {
  const control = new Socket({ fd: CONTROL_DESCRIPTOR, readable: true, writable: false }).setEncoding("utf8");
  const interruption = new AbortController();
  return new Promise((resolve) => {
    let text = "";
    control.on("error", () => {});
    control.on("close", () => (text.endsWith("\n") ? interruption.abort() : exit(0)));
    control.on("data", (chunk: string) => {
      if (!(text += chunk).endsWith("\n")) return;
      // With nothing else to wait for, the process ends, and a file that never finishes loading is noticed.
      control.unref();
      const { job, env }: { job: Job; env: Record<string, string> } = JSON.parse(text);
      Object.assign(process.env, env);
      resolve({ job, signal: interruption.signal });
    });
  });
}

function refusal(error: unknown): Message {
  if (error instanceof UsageError) return { type: "refused", message: error.message, remedy: error.remedy };
  return { type: "refused", message: describeStray(error) };
}
