import { ExitCode } from "../../core/exit-codes.ts";
import { selectEvals } from "../../project/select.ts";
import { line } from "../../reporters/format.ts";
import { jsonText } from "../../reporters/json-text.ts";
import { table } from "../../reporters/style.ts";
import { redactDeep } from "../../core/redact.ts";
import { selectorFor } from "../../runner/plan/selector.ts";
import type { Job } from "../protocol.ts";
import type { JobContext } from "./context.ts";

export function listJob(job: Extract<Job, { kind: "list" }>, { project, outbox }: JobContext): ExitCode {
  const evals = selectEvals(project, job.options, selectorFor(outbox)).map(
    ({ id, file, definition: { description, tags = [] } }) => ({
      id,
      file,
      description,
      tags,
    }),
  );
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
  ]);
  return ExitCode.holds;
}
