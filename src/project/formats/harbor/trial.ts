import { posix } from "node:path";
import { noteOwnOutput } from "../../../agents/own-output.ts";
import { outputTail } from "../../../agents/workspace.ts";
import type { TestContext } from "../../../authoring/context-types.ts";
import { hostOf } from "../../../authoring/context.ts";
import { needsSandbox, type EvalHost } from "../../../authoring/host.ts";
import type { EvalDef, Solution } from "../../../authoring/definitions.ts";
import { MIB } from "../../../sandbox/script.ts";
import { noteFailedTurn } from "../failed-turn.ts";
import { namesIn, turnLimitMs } from "../folders.ts";
import { readPaths, seenAs, watchProcesses } from "../machine.ts";
import { writeAgentLogs } from "./agent-logs.ts";
import { awaitHealth, longestWaitMs, prepareContainer, taskFault } from "./prepare.ts";
import { meanOf, meets, recordRewards, type PassMark } from "./rewards.ts";
import type { Step, Task } from "./task.ts";
import { forgetVerification, verifyStep, type TrialContext, type Verdict } from "./verifier.ts";

/** For a task that sets its agent no limit. */
const DEFAULT_AGENT_MS = 3_600_000;
/** For installing the agent, and for moving files. */
const OVERHEAD_MS = 600_000;
const MAX_KEPT_BYTES = 64 * MIB;

function gradingMs({ collect, verifier }: Step, task: Task): number {
  const startMs = verifier.separate ? task.startLimitMs + longestWaitMs(verifier.separate.healthcheck) : 0;
  return collect.reduce((sum, { timeoutMs }) => sum + timeoutMs, verifier.timeoutMs + startMs);
}

/** The attempt's timeout covers every limit that the task sets. */
export function timeoutOf(task: Task): number {
  const stepMs = (step: Step): number =>
    longestWaitMs(step.healthcheck) + (step.agentLimitMs ?? DEFAULT_AGENT_MS) + gradingMs(step, task);
  return task.steps.reduce(
    (sum, step) => sum + stepMs(step),
    task.startLimitMs + longestWaitMs(task.healthcheck) + OVERHEAD_MS,
  );
}

export function trialOf(
  task: Task,
  passMark: PassMark,
  solutionEnv: () => Record<string, string>,
): Pick<EvalDef, "setup" | "test" | "solution"> {
  // Two steps may have the same prompt, so the solution cannot tell them apart by it.
  const stepBySandbox = new Map<string, Step>();
  const solution: Solution = async (_input, ctx) => {
    const { sandbox } = ctx;
    const folder = stepBySandbox.get(sandbox.sandboxId)?.solution;
    if (!folder) return;
    await sandbox.runShell("rm -rf /solution", { root: true });
    await sandbox.uploadDirectory(folder, "/solution");
    const result = await sandbox.runShell("chmod +x /solution/solve.sh && /solution/solve.sh", { env: solutionEnv() });
    noteOwnOutput(ctx, result.stdout + result.stderr);
    if (result.exitCode === 0) return;
    return {
      status: "failed",
      events: [{ type: "error", message: `solve.sh exited with ${result.exitCode}: ${outputTail(result)}` }],
    };
  };
  return {
    solution: task.steps.some((step) => step.solution) ? solution : undefined,
    async setup(sandbox, { signal }) {
      const users = task.steps.flatMap(({ verifier, collect }) => [
        ...(verifier.separate ? [] : [verifier]),
        ...collect.filter(({ service = "main" }) => service === "main"),
      ]);
      await prepareContainer(sandbox, [task.agentUser, ...users.map(({ user }) => user)]);
      if (task.payload) await sandbox.uploadDirectory(task.payload);
      await awaitHealth(sandbox, task.healthcheck, signal);
    },
    async test(t) {
      const { sandboxId } = t.sandbox;
      try {
        await runTrial(t, task, passMark, (step) => stepBySandbox.set(sandboxId, step));
      } finally {
        stepBySandbox.delete(sandboxId);
      }
    },
  };
}

async function runTrial(t: TestContext, task: Task, passMark: PassMark, onStep: (step: Step) => void): Promise<void> {
  const host = hostOf(t);
  const verdicts: Verdict[] = [];
  const keep = artifactStore(host);
  const machines = host.machines();
  if (!machines) throw needsSandbox("a Harbor task");
  const imageTests = await readPaths(machines.own, ["/tests"]);
  let leftRunning: TrialContext["leftRunning"] | undefined;
  for (const [index, step] of task.steps.entries()) {
    if (index > 0) {
      await forgetVerification(machines.own);
      await machines.own.allowOnly?.(task.hosts);
    }
    await prepareStep({ host, machines }, task, step);
    leftRunning ??= await watchProcesses(machines.own);
    onStep(step);
    await machines.own.allowOnly?.(step.agentHosts);
    const timeoutMs = turnLimitMs(host, step.agentLimitMs, gradingMs(step, task));
    await (index === 0 ? t : t.newSession()).send({ text: step.prompt, timeoutMs });
    noteFailedTurn(host);
    const turn = host.recording.turns.at(-1);
    if (turn) await writeAgentLogs(machines.own, task.agentUser, turn, t.model);
    const verdict = await verifyStep(
      { host, machines, leftRunning, imageTests, keep: (files) => keep(step, files) },
      step,
    );
    verdicts.push(verdict);
    if (step.name !== undefined)
      await t.group(`step ${step.name}`, () => recordRewards(host.recording, verdict.rewards, ""));
    if (step.minReward === undefined || meets(verdict.rewards, step.minReward)) continue;
    t.diagnostic({
      code: "below-min-reward",
      level: "warning",
      message: `step ${step.name} is below its min_reward, which ends the trial`,
    });
    break;
  }
  const counted = task.strategy === "final" ? verdicts.slice(-1) : verdicts;
  const decisive = counted.find(({ rewards }) => !meets(rewards, passMark)) ?? counted.at(-1);
  const rewards =
    counted.length === 1 && decisive ? decisive.rewards : meanOf(counted.map((verdict) => verdict.rewards));
  recordRewards(host.recording, rewards, decisive?.log ?? "", passMark);
}

async function prepareStep(
  { host, machines }: Pick<TrialContext, "host" | "machines">,
  task: Task,
  step: Step,
): Promise<void> {
  if (step.workdir) {
    const sandbox = machines.viewOf(seenAs(machines.own, { user: task.agentUser }));
    await sandbox.uploadDirectory(step.workdir);
    const script = 'exec "$(command -v bash || echo sh)" ./setup.sh';
    const result = namesIn(step.workdir).includes("setup.sh") ? await sandbox.runShell(script) : undefined;
    if (result?.exitCode)
      throw taskFault(
        "task-setup-failed",
        `setup.sh of step ${step.name} exited with ${result.exitCode}: ${outputTail(result)}`,
      );
  }
  await awaitHealth(machines.viewOf(machines.own), step.healthcheck, host.signal);
}

/** Stores files with the turn that has just ended, up to a limit for the attempt. */
function artifactStore({
  recording,
  feedback,
}: EvalHost): (step: Step, files: Parameters<TrialContext["keep"]>[0]) => void {
  let room = MAX_KEPT_BYTES;
  return ({ name }, files) => {
    const turn = recording.turns.at(-1);
    for (const { path, bytes } of files) {
      if (!turn || bytes.length > room) {
        const message = `artifacts past ${MAX_KEPT_BYTES / MIB} MiB are not stored`;
        feedback.diagnostic({ code: "artifacts-too-large", level: "warning", message, dedupeKey: message });
        continue;
      }
      room -= bytes.length;
      (turn.artifacts ??= []).push({ path: name === undefined ? path : posix.join("steps", name, path), bytes });
    }
  };
}
