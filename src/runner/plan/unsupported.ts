import type { Agent, EquipmentKind, TaskEquipment } from "../../agents/agent.ts";
import type { TestContext } from "../../authoring/context-types.ts";
import { translationOf } from "../../authoring/translation.ts";
import { UsageError } from "../../core/errors.ts";
import type { LoadedEval } from "../../project/load.ts";
import type { Environment } from "../../sandbox/provider.ts";
import type { Experiment } from "../experiment.ts";
import type { PlannedAttempt } from "./plan.ts";

const MAX_NAMED = 20;

interface Obstacle {
  reason: string;
  remedy?: string;
}

/** Names each eval that the experiment could run only by dropping one of its requirements. */
export async function refuseUnsupported(experiment: Experiment, evals: LoadedEval[]): Promise<void> {
  const [lines, remedies]: [string[], Set<string>] = [[], new Set()];
  for (const evaluation of evals.filter(hasNeeds)) {
    const obstacles = await obstaclesOf(experiment, evaluation);
    if (obstacles.length === 0) continue;
    lines.push(`${evaluation.id}: ${summaryOf(obstacles)}`);
    for (const { remedy } of obstacles) if (remedy) remedies.add(remedy);
    const canSkip = translationOf(evaluation.definition).skips === false;
    remedies.add(`Leave such evals out of the run${canSkip ? ', or give their loader { unsupported: "skip" }' : ""}.`);
  }
  if (lines.length === 0) return;
  const more = lines.length > MAX_NAMED ? [`and ${lines.length - MAX_NAMED} more, which --dry names`] : [];
  const message = `${experiment.id} cannot supply what its evals need`;
  throw new UsageError(message, [...lines.slice(0, MAX_NAMED), ...more, ...remedies].join("\n"));
}

/** Where an eval asks for that, replaces each attempt that cannot run by one that skips, with no sandbox or agent. */
export async function skipUnsupported(plan: PlannedAttempt[]): Promise<void> {
  for (const [index, planned] of plan.entries()) {
    const { experiment, evaluation, decision } = planned;
    if (decision.action !== "run" || !translationOf(evaluation.definition).skips) continue;
    const obstacles = await obstaclesOf(experiment, evaluation);
    if (obstacles.length === 0) continue;
    const { description, tags, metadata } = evaluation.definition;
    const { name, send } = experiment.agent;
    const test = (t: TestContext): void => t.skip(summaryOf(obstacles));
    plan[index] = {
      ...planned,
      evaluation: { ...evaluation, definition: { description, tags, metadata, test } },
      experiment: { ...experiment, agent: { name, send, kind: "remote" }, sandbox: undefined },
    };
  }
}

/** Why the experiment cannot run the eval, if so. */
export async function refusalOf(experiment: Experiment, evaluation: LoadedEval): Promise<string | undefined> {
  return (hasNeeds(evaluation) && summaryOf(await obstaclesOf(experiment, evaluation))) || undefined;
}

const summaryOf = (obstacles: Obstacle[]): string => obstacles.map(({ reason }) => reason).join("; ");

export function hasNeeds({ definition }: LoadedEval): boolean {
  const { refusals, equipment } = translationOf(definition);
  return Boolean(definition.environment ?? refusals ?? equipment);
}

async function obstaclesOf(experiment: Experiment, { definition }: LoadedEval): Promise<Obstacle[]> {
  const { refusals = [], environments = [], equipment } = translationOf(definition);
  if (refusals.length > 0) return refusals.map((reason) => ({ reason }));
  const wanted = definition.environment ? [definition.environment, ...environments] : [];
  return [...(await sandboxObstacles(experiment, wanted)), ...agentObstacles(experiment.agent, equipment)];
}

async function sandboxObstacles({ sandbox, file }: Experiment, wanted: Environment[]): Promise<Obstacle[]> {
  if (wanted.length === 0) return [];
  if (!sandbox)
    return [
      { reason: "needs a sandbox, and the agent is a direct one", remedy: "Define the agent with defineSandboxAgent." },
    ];
  const { provider } = sandbox;
  const keys = new Set((await Promise.all(wanted.map(async (each) => provider.unsupported(each)))).flat());
  const refusals = (await Promise.all(wanted.map(async (each) => provider.refusals?.(each) ?? []))).flat();
  if (keys.size === 0) return refusals.map((reason) => ({ reason }));
  const reason = `needs ${[...keys].join(", ")}, which the ${provider.name} sandbox lacks`;
  if (provider.name === "docker") return [{ reason }];
  return [{ reason, remedy: `Set \`sandbox: dockerSandbox()\`, from niceeval/sandbox, in ${file}.` }];
}

function agentObstacles({ name, accepts = [] }: Agent, equipment: TaskEquipment | undefined): Obstacle[] {
  const needs = new Map<EquipmentKind, string>();
  if (equipment?.skillsDir !== undefined) needs.set("skills", "skills_dir");
  for (const server of equipment?.mcpServers ?? [])
    needs.set(`mcp-${"url" in server ? server.type : "stdio"}`, "mcp_servers");
  const remedy = "An adapter of your own can take these from `ctx.task`, and list them in `accepts`.";
  return [...needs]
    .filter(([kind]) => !accepts.includes(kind))
    .map(([kind, key]) => ({ reason: `environment.${key}: the agent "${name}" does not accept "${kind}"`, remedy }));
}
