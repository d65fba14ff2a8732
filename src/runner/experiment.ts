import type { Agent } from "../agents/agent.ts";
import type { Config, ExperimentDef } from "../authoring/definitions.ts";
import { UsageError } from "../core/errors.ts";
import { hashValue } from "../core/hash.ts";
import type { JsonValue } from "../core/json.ts";
import type { ExperimentRunInfo } from "../core/result.ts";
import { configFile } from "../project/discover.ts";
import type { LoadedEval } from "../project/load.ts";
import { selectsAllEvals, type Selected } from "../project/select.ts";
import type { Provider } from "../sandbox/provider.ts";
import { providerOf, type SandboxSpec } from "../sandbox/spec.ts";
import { servicesOf, type DeclaredService } from "./app.ts";
import type { RunOptions } from "./options.ts";

export const DEFAULT_TIMEOUT_MS = 600_000;
const DEFAULT_CONCURRENCY = 10;

export interface SandboxChoice {
  spec: SandboxSpec;
  provider: Provider;
  /** The experiment's file or the config. */
  file: string;
}

/** An experiment with every setting resolved. */
export interface Experiment {
  id: string;
  file: string;
  definition: ExperimentDef;
  /** The selected ones. */
  evals: LoadedEval[];
  agent: Agent;
  model: string | undefined;
  flags: Record<string, JsonValue>;
  runs: number;
  earlyExit: boolean;
  budget: number | undefined;
  /** Only a sandbox agent has one. */
  sandbox: SandboxChoice | undefined;
  /** The config's and its own. */
  services: DeclaredService[];
  timeoutOf(evaluation: LoadedEval): number;
}

export async function resolveExperiment(
  selected: Pick<Selected, "experiment" | "evals">,
  config: Config,
  options: RunOptions,
): Promise<Experiment> {
  const { id, file, definition } = selected.experiment;
  const { agent } = definition;
  return {
    id,
    file,
    definition,
    evals: selected.evals,
    agent,
    model: definition.model ?? agent.model,
    flags: definition.flags ?? {},
    runs: options.runs ?? definition.runs ?? 1,
    earlyExit: options.earlyExit ?? definition.earlyExit ?? options.command === "exp",
    budget: options.budget ?? definition.budget,
    sandbox: agent.kind === "sandbox" ? await chooseSandbox(file, definition, config) : undefined,
    services: servicesOf(file, definition, config),
    timeoutOf: (evaluation) =>
      options.timeoutMs ??
      definition.timeoutMs ??
      evaluation.definition.timeoutMs ??
      config.timeoutMs ??
      DEFAULT_TIMEOUT_MS,
  };
}

async function chooseSandbox(file: string, definition: ExperimentDef, config: Config): Promise<SandboxChoice> {
  const spec = definition.sandbox ?? config.sandbox;
  if (spec) return { spec, provider: await providerOf(spec), file: definition.sandbox ? file : configFile() };
  throw new UsageError(
    `${file}: the agent "${definition.agent.name}" needs a sandbox, and none is set`,
    `Add \`sandbox: dockerSandbox()\` or \`sandbox: localSandbox()\`, from niceeval/sandbox, there or to ${configFile()}.`,
  );
}

export function concurrencyOf(experiments: Iterable<Experiment>, config: Config, options: RunOptions): number {
  const recommended = new Set(
    Array.from(experiments, ({ sandbox }) => sandbox?.provider.concurrency ?? DEFAULT_CONCURRENCY),
  );
  return options.maxConcurrency ?? config.maxConcurrency ?? (recommended.size > 0 ? Math.min(...recommended) : 1);
}

/** What a snapshot records of the experiment. */
export function runInfoOf(experiment: Experiment, options: RunOptions): ExperimentRunInfo {
  const { definition, flags, runs, earlyExit, budget, sandbox } = experiment;
  const { description, reasoningEffort, labels, maxConcurrency } = definition;
  const params = sandbox?.provider.publicConfig();
  return {
    description,
    reasoningEffort,
    flags: Object.keys(flags).length > 0 ? flags : undefined,
    labels,
    runs,
    earlyExit,
    timeoutMs: options.timeoutMs ?? definition.timeoutMs,
    budget,
    maxConcurrency,
    selectedEvalIds: experiment.evals.map(({ id }) => id),
    hasAllEvals: selectsAllEvals(options) || undefined,
    retry: options.retry || undefined,
    sandbox: sandbox && { provider: sandbox.provider.name, params, fingerprint: hashValue(params) },
  };
}
