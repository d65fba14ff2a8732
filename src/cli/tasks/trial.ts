import type { EvalDef } from "../../authoring/definitions.ts";
import { Fault, messageOf } from "../../core/errors.ts";
import { configFile } from "../../project/discover.ts";
import type { TestRun } from "../../project/formats/git/goals.ts";
import type { Repository } from "../../project/formats/git/repository.ts";
import { evalOf } from "../../project/formats/git/task-eval.ts";
import type { Task } from "../../project/formats/git/task.ts";
import { planCheck, Trial } from "../../runner/plan/check.ts";
import { finishedAttemptsOf } from "../worker/check.ts";
import type { JobContext } from "../worker/context.ts";

/** Runs a task's tests once, on its solution or on no work at all. It rejects with a `Fault` if they could not be run. */
export type TryTask = (task: Task, answer: keyof typeof Trial) => Promise<TestRun>;

/** Each trial is an attempt of `niceeval check`, so a task that is kept passes that too. */
export function trialsIn(context: JobContext, repository: Repository): TryTask {
  const { outbox, signal } = context;
  return async (task, answer) => {
    let run: TestRun | undefined;
    const definition: EvalDef = evalOf(repository, task, "Solve the task.", (seen) => void (run = seen));
    const evals = [{ id: task.commit, file: configFile(), definition }];
    const project = { ...context.project, config: { sandbox: context.project.config.sandbox }, evals };
    const plan = await planCheck(project, { command: "run", experiments: [], evals: [] }, outbox);
    const experiments = plan.experiments.filter(({ experiment }) => experiment.id === Trial[answer]);
    const finished = await finishedAttemptsOf({ ...plan, experiments }, { ...context, project });
    signal.throwIfAborted();
    if (run) return run;
    const error = finished[0]?.result.error;
    throw new Fault(messageOf(error ?? "the trial did not start"), { code: error?.code ?? "unexpected-error" });
  };
}
