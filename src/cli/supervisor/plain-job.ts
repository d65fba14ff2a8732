import { ExitCode } from "../../core/exit-codes.ts";
import { printable } from "../../core/text.ts";
import { warn, write } from "../../reporters/output.ts";
import type { Job } from "../protocol.ts";
import { supervise } from "./supervise.ts";
import { describeCrash } from "./suspects.ts";

/** For a job that prints its own answer. */
export async function runPlainJob(job: Job): Promise<ExitCode> {
  const { interrupted, refusal, crash, exitCode } = await supervise(
    { job, brief: true },
    {
      onEvent: (event) => (event.type === "notice" ? warn(event.message) : undefined),
      userOutput: (text) => write(process.stderr, printable(text)),
      print: (text) => write(process.stdout, text),
    },
  );
  if (interrupted) return ExitCode.interrupted;
  if (refusal) throw refusal;
  if (crash) write(process.stderr, printable(`error: ${describeCrash(crash)}\n`));
  return exitCode ?? ExitCode.noAnswer;
}
