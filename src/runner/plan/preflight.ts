import type { Config } from "../../authoring/definitions.ts";
import { groupBy } from "../../core/collections.ts";
import { messageOf, UsageError } from "../../core/errors.ts";
import type { CodeInputs } from "../../project/code-inputs.ts";
import type { LoadedEval } from "../../project/load.ts";
import { preflightJudge } from "../../scoring/judge/index.ts";
import type { Experiment } from "../experiment.ts";
import { callsAgent } from "./facts.ts";
import type { RunPlan } from "./plan.ts";
import { refuseUnsupported, skipUnsupported } from "./unsupported.ts";
import type { Announcer } from "../services.ts";

export interface Intent {
  config: Config;
  code: CodeInputs;
  keep: boolean;
  /** False when only records are played. */
  callsAgent: boolean;
}

/** Refuses a plan that could not be carried out, before anything is created or paid for. It may turn attempts into skips. */
export async function preflightPlan(
  { experiments, config, code, options }: RunPlan,
  announcer: Announcer,
): Promise<void> {
  for (const { attempts } of experiments) await skipUnsupported(attempts);
  const [plan, intent] = [
    experiments.flatMap(({ attempts }) => attempts),
    { config, code, keep: options.keep !== undefined },
  ];
  await checkJudges(
    plan.flatMap(({ decision, evaluation }) => (decision.action === "regrade" ? evaluation : [])),
    { ...intent, callsAgent: false },
  );
  const work = plan.filter(({ decision }) => decision.action === "run" || decision.action === "replay");
  for (const [experiment, attempts] of groupBy(work, (planned) => planned.experiment)) {
    const evals = [...new Set(attempts.map(({ evaluation }) => evaluation))];

    for (const step of preflightSteps(experiment, evals, { ...intent, callsAgent: callsAgent(attempts) })) {
      for (const warning of await step()) announcer.notice("warning", "sandbox", warning);
    }
  }
}

/** Each step rejects with a `UsageError` that names the file, or resolves to warnings. */
export function preflightSteps(
  experiment: Experiment,
  evals: LoadedEval[],
  intent: Intent,
): (() => Promise<string[]>)[] {
  const { agent, model, file } = experiment;
  const withNoWarnings = (check: () => unknown) => async (): Promise<string[]> => {
    await check();
    return [];
  };
  return [
    withNoWarnings(() => refuseUnsupported(experiment, evals)),
    withNoWarnings(
      () =>
        intent.callsAgent &&
        withErrorContext(`${file} uses the agent "${agent.name}".`, async () => agent.preflight?.({ model })),
    ),
    withNoWarnings(() => checkJudges(evals, intent)),
    () => checkSandbox(experiment, intent),
  ];
}

async function checkJudges(evals: LoadedEval[], intent: Omit<Intent, "keep">): Promise<void> {
  for (const evaluation of evals) {
    const { file, definition } = evaluation;
    const judge = definition.judge ?? intent.config.judge;
    if (judge?.model && intent.code.usesJudge(evaluation, { isReplay: !intent.callsAgent }))
      await withErrorContext(`${file} uses a judge.`, async () => preflightJudge(judge));
  }
}

async function checkSandbox({ sandbox, agent }: Experiment, intent: Intent): Promise<string[]> {
  if (!sandbox) return [];
  const { provider, spec, file } = sandbox;
  const needs = { unattended: intent.callsAgent && agent.unattended === true, keep: intent.keep };
  const warnings = await withErrorContext(`${file} uses the ${provider.name} sandbox.`, () =>
    provider.preflight(needs),
  );
  if (provider.snapshots || (spec.prepareHooks.length === 0 && !agent.install)) return warnings;
  return [...warnings, `the ${provider.name} sandbox has no snapshots, so prepare and installs run in every attempt`];
}

async function withErrorContext<Value>(context: string, check: () => Promise<Value>): Promise<Value> {
  try {
    return await check();
  } catch (error) {
    const remedy = error instanceof UsageError ? error.remedy : undefined;
    throw new UsageError(messageOf(error), remedy ? `${context} ${remedy}` : context, { cause: error });
  }
}
