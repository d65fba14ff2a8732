import type { ExitCode } from "../../core/exit-codes.ts";
import type { Job } from "../protocol.ts";
import type { JobContext } from "./context.ts";
import { runJob } from "./run.ts";

/** Resolves to no exit code where the supervisor works it out from the run's events. */
export async function doJob(job: Job, context: JobContext): Promise<ExitCode | undefined> {
  switch (job.kind) {
    case "run":
      return runJob(job.options, context);
    case "dry":
      return (await import("./dry.ts")).dryJob(job.options, context);
    case "replay":
      return (await import("./replay.ts")).replayJob(job, context);
    case "check":
      return (await import("./check.ts")).checkJob(job.options, context);
    case "calibrate":
      return (await import("./calibrate.ts")).calibrateJob(job, context);
    case "list":
      return (await import("./list.ts")).listJob(job, context);
    case "doctor":
      return (await import("./doctor.ts")).doctorJob(job.experiments, context);
    case "restore":
      return (await import("./restore.ts")).restoreJob(job, context);
    case "tasks":
      return (await import("../tasks/from-git.ts")).tasksFromGit(job.request, context);
    case "conformance":
      return (await import("./conformance.ts")).conformanceJob(job.experiment, context);
  }
}
