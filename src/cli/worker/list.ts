import { ExitCode } from "../../core/exit-codes.ts";
import { translationOf } from "../../authoring/translation.ts";
import type { LoadedEval, Project } from "../../project/load.ts";
import { filterOf, selectEvals } from "../../project/select.ts";
import { line } from "../../reporters/format.ts";
import { jsonText } from "../../reporters/json-text.ts";
import { table } from "../../reporters/style.ts";
import { redactDeep } from "../../core/redact.ts";
import { resolveExperiment } from "../../runner/experiment.ts";
import { selectorFor } from "../../runner/plan/selector.ts";
import { hasNeeds, refusalOf } from "../../runner/plan/unsupported.ts";
import type { Job } from "../protocol.ts";
import type { JobContext } from "./context.ts";

interface Refusal {
  experiment?: string;
  reason: string;
}

export async function listJob(job: Extract<Job, { kind: "list" }>, { project, outbox }: JobContext): Promise<ExitCode> {
  const selected = selectEvals(project, job.options, selectorFor(outbox));
  const refusals = await refusalsAmong(project, selected);
  const evals = selected.map(({ id, file, definition: { description, tags = [] } }) => ({
    id,
    file,
    description,
    tags,
    refusals: refusals.get(id),
  }));
  const experiments = project.experiments.map(({ id, file, definition }) => {
    const { description, agent, model = agent.model, labels } = definition;
    return { id, file, description, agent: agent.name, model, labels };
  });
  if (job.json) {
    outbox.emit({ type: "print", text: jsonText(redactDeep({ evals, experiments })) });
    return ExitCode.holds;
  }
  const section = (title: string, rows: (string | undefined)[][]): string[] => [
    `${title} (${rows.length})`,
    ...table(rows.map((cells) => cells.map((cell) => line(cell ?? "")))).map((row) => `  ${row}`),
  ];
  const refused = evals.flatMap(({ id, refusals: own = [] }) =>
    own.map(
      ({ experiment, reason }) =>
        `  ${line(id)}${experiment ? ` under ${line(experiment)}` : ""}: ${line(reason, 1000)}`,
    ),
  );
  outbox.print([
    ...section(
      "Evals",
      evals.map(({ id, tags, description }) => [id, description, tags.length > 0 ? `[${tags.join(", ")}]` : ""]),
    ),
    "",
    ...section(
      "Experiments",
      experiments.map(({ id, agent, model, description }) => [id, model ? `${agent}/${model}` : agent, description]),
    ),
    ...(refused.length > 0 ? ["", `Cannot run (${refusals.size})`, ...refused] : []),
  ]);
  return ExitCode.holds;
}

/** Why evals cannot run, by eval id. A reason that holds under every experiment names none. */
async function refusalsAmong(project: Project, evals: LoadedEval[]): Promise<Map<string, Refusal[]>> {
  const refusals = new Map<string, Refusal[]>();
  const open = new Set<LoadedEval>();
  for (const evaluation of evals.filter(hasNeeds)) {
    const reason = translationOf(evaluation.definition).refusals?.join("; ");
    if (reason) refusals.set(evaluation.id, [{ reason }]);
    else open.add(evaluation);
  }
  const options = { command: "run" as const, experiments: [], evals: [] };
  for (const loaded of project.experiments) {
    const has = filterOf(loaded, project, () => {});
    const selected = { experiment: loaded, evals: [...open].filter(({ id }) => has(id)) };
    if (selected.evals.length === 0) continue;
    // What is wrong with an experiment itself is for `doctor` to say.
    const experiment = await resolveExperiment(selected, project.config, options).catch(() => undefined);
    for (const evaluation of selected.evals) {
      const reason = experiment && (await refusalOf(experiment, evaluation));
      if (reason)
        refusals.set(evaluation.id, [...(refusals.get(evaluation.id) ?? []), { experiment: experiment.id, reason }]);
    }
  }
  return refusals;
}
