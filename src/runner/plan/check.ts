import { ALL_EQUIPMENT, type Agent } from "../../agents/agent.ts";
import type { ExperimentDef, Solution } from "../../authoring/definitions.ts";
import { completeCoverage } from "../../core/coverage.ts";
import { Fault, messageOf, UsageError } from "../../core/errors.ts";
import { CodeInputs } from "../../project/code-inputs.ts";
import { configFile } from "../../project/discover.ts";
import type { LoadedEval, LoadedExperiment, Project } from "../../project/load.ts";
import { select, selectEvals, type Selector } from "../../project/select.ts";
import { dockerSandbox } from "../../sandbox/providers/factories.ts";
import type { SandboxSpec } from "../../sandbox/spec.ts";
import { resolveExperiment, runInfoOf } from "../experiment.ts";
import type { RunOptions } from "../options.ts";
import type { ExperimentPlan, PlannedAttempt, RunPlan } from "./plan.ts";
import { selectorFor } from "./selector.ts";
import type { Announcer } from "../services.ts";

/** The ids of the two experiments that test an eval. */
export const Trial = { solution: "solution", nothing: "nothing" } as const;

export interface CheckPlan extends RunPlan {
  evals: LoadedEval[];
}

/** Plans each eval twice: answered by its own solution, and by an agent that does nothing. */
export async function planCheck(project: Project, options: RunOptions, { notice }: Announcer): Promise<CheckPlan> {
  const { config } = project;
  const { evals, template } = subjectsOf(project, options, selectorFor({ notice }));
  const sandbox = template?.definition.sandbox ?? config.sandbox;
  const defaultForEnvironments = dockerSandbox();
  const experiments: ExperimentPlan[] = [];
  for (const [id, subjects] of [
    [Trial.solution, evals.filter(({ definition }) => definition.solution)],
    [Trial.nothing, evals],
  ] as const) {
    const file = template?.definition.sandbox ? template.file : configFile();
    const { flags, timeoutMs, maxConcurrency, services, model } = template?.definition ?? {};
    const definition: ExperimentDef = {
      agent: agentOf(id, () => {}, undefined),
      flags,
      timeoutMs,
      maxConcurrency,
      services,
      model,
    };
    const trial = await resolveExperiment({ experiment: { id, file, definition }, evals: subjects }, config, options);
    const attempts: PlannedAttempt[] = [];
    experiments.push({ experiment: trial, info: runInfoOf(trial, options), asks: { inputs: "", evals: [] }, attempts });
    for (const evaluation of subjects) {
      const { solution, environment } = evaluation.definition;
      // The config's local sandbox is only the default that `init` writes, and has no images.
      const source = environment?.image ?? environment?.dockerfile ?? environment?.compose;
      const needsImage = source && !template && sandbox?.provider === "local";
      const spec = (needsImage ? undefined : sandbox) ?? (environment && defaultForEnvironments);
      const agent = agentOf(id, (id === Trial.solution && solution) || (() => {}), spec);
      const own = { id, file, definition: { ...definition, agent, sandbox: spec } };
      const { sandbox: choice } = await resolveExperiment({ experiment: own, evals: [evaluation] }, config, options);
      const experiment = { ...trial, agent, sandbox: choice };
      const decision = { action: "run", reason: "check" } as const;
      for (let attempt = 0; attempt < trial.runs; attempt++)
        attempts.push({ experiment, evaluation, attempt, inputs: { parts: {} }, fingerprint: "", decision });
    }
  }
  const [code, evalOrder] = [new CodeInputs(project.modules), evals.map(({ id }) => id)];
  return { config, code, options, experiments, evalOrder, persist: false, evals };
}

/** `template` is the experiment that `--experiment` names, whose sandbox and settings the check uses. */
function subjectsOf(
  project: Project,
  options: RunOptions,
  selector: Selector,
): { evals: LoadedEval[]; template?: LoadedExperiment } {
  if (options.experiments.length === 0) return { evals: selectEvals(project, options, selector) };
  const selected = select(project, options, selector);
  if (selected.length === 0) return { evals: [] };
  const chosen =
    selected.length === 1
      ? selected[0]
      : selected.find(({ experiment }) => options.experiments.includes(experiment.id));
  if (chosen) return { evals: chosen.evals, template: chosen.experiment };
  throw new UsageError(
    "--experiment names a folder",
    `Name one of ${selected.map(({ experiment }) => experiment.id).join(", ")}.`,
  );
}

function agentOf(name: string, solution: Solution, sandbox: SandboxSpec | undefined): Agent {
  return {
    name,
    kind: sandbox ? "sandbox" : "remote",
    coverage: completeCoverage,
    accepts: ALL_EQUIPMENT,
    async send(input, ctx) {
      const free = { inputTokens: 0, outputTokens: 0, costUSD: 0 };
      const returned = await (async () => solution(input, ctx))().catch(blameTheEval);
      const { events = [], status = "completed", usage = free, ...rest } = returned ?? {};
      return { ...rest, events, status, usage };
    },
  };
}

/** What an adapter throws is the infrastructure's fault, but a solution is part of its eval. */
function blameTheEval(error: unknown): never {
  if (error instanceof Fault) throw error;
  const fault = new Fault(messageOf(error), { code: "solution-failed" });
  throw error instanceof Error ? Object.assign(fault, { stack: error.stack }) : fault;
}
