import { UsageError } from "../../core/errors.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { block, line } from "../../reporters/format.ts";
import type { FinishedAttempt } from "../../runner/events.ts";
import type { PlannedAttempt } from "../../runner/plan/plan.ts";
import { planReplay } from "../../runner/plan/replay.ts";
import type { Announcer } from "../../runner/services.ts";
import type { Job } from "../protocol.ts";
import type { JobContext } from "./context.ts";
import { carryOut } from "./run.ts";

/** A replay that stops at a turn, stores no result, and keeps its sandbox. */
export async function restoreJob(
  { locator, turn }: Extract<Job, { kind: "restore" }>,
  context: JobContext,
): Promise<ExitCode> {
  const { project, outbox } = context;
  const options = {
    command: "run" as const,
    experiments: [],
    evals: [],
    keep: "all" as const,
    allowIncomplete: true,
    restore: { locator, turn },
  };
  const replay = await planReplay(project, options, locator, outbox);
  await checkRecord(replay.experiments[0]?.attempts[0], locator, turn, outbox);
  let finished: FinishedAttempt | undefined;
  const announcer: Announcer = {
    notice: outbox.notice,
    emit(event) {
      outbox.emit(event);
      if (event.type === "attempt:end") finished = event;
    },
  };
  await carryOut({ ...replay, persist: false }, announcer, context);

  const { sandbox, error, diagnostics = [] } = finished?.result ?? {};
  for (const { message } of diagnostics.filter(({ code }) => code !== "no-assertions"))
    outbox.notice("warning", "restore", message);
  if (!sandbox?.kept) {
    outbox.print([`${locator} could not be restored.`, ...block(error?.message ?? "", 20)]);
    return ExitCode.noAnswer;
  }
  if (error && error.code !== "restored")
    outbox.notice("warning", "restore", `the eval stopped here: ${error.message}`);
  outbox.print([
    `Restored ${locator} (${line(finished?.result.id ?? "")})${turn ? ` as it was after turn ${line(turn)}` : ""} in a ${line(sandbox.provider)} sandbox.`,
    `  niceeval sandbox enter ${locator}`,
    `  niceeval sandbox stop ${locator}`,
  ]);
  return ExitCode.holds;
}

async function checkRecord(
  planned: PlannedAttempt | undefined,
  locator: string,
  turn: string | undefined,
  { notice }: Announcer,
): Promise<void> {
  if (planned?.decision.action !== "replay" || !planned.experiment.sandbox) {
    throw new UsageError(
      `${locator} ran without a sandbox`,
      `\`niceeval show ${locator} --execution\` shows what it did.`,
    );
  }
  const { stored } = planned.decision;
  const labels = (await stored.turns())?.map(({ label }) => label) ?? [];
  if (turn !== undefined && !labels.includes(turn)) {
    throw new UsageError(`${locator} has no turn ${turn}`, `Its recorded turns: ${labels.join(", ") || "none"}.`);
  }
  const changed = planned.earlier?.changes.map(({ what }) => what) ?? [];
  if (changed.length > 0)
    notice("warning", "inputs-changed", `${changed.join(", ")} since ${locator} ran, so the workspace may differ`);
}
