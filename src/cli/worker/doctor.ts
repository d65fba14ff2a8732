import { accessSync, constants, existsSync } from "node:fs";
import { describeCredentials } from "../../agents/coding/credentials.ts";
import { messageOf, UsageError } from "../../core/errors.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { plural } from "../../core/text.ts";
import { VERSION } from "../../core/version.ts";
import { CodeInputs } from "../../project/code-inputs.ts";
import type { LoadedExperiment } from "../../project/load.ts";
import { select, selectExperiments } from "../../project/select.ts";
import { block, indent, line } from "../../reporters/format.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { resolveExperiment } from "../../runner/experiment.ts";
import { preflightSteps } from "../../runner/plan/preflight.ts";
import { selectorFor } from "../../runner/plan/selector.ts";
import type { JobContext } from "./context.ts";

interface Finding {
  title: string;
  facts?: string;
  problems: string[];
  warnings: string[];
}

export async function doctorJob(prefixes: string[], context: JobContext): Promise<ExitCode> {
  const { project, outbox } = context;
  const experiments = selectExperiments(project, prefixes);
  const findings = [examineResultsFolder()];
  for (const experiment of experiments) findings.push(await examine(experiment, context));
  const ready = findings.slice(1).filter(({ problems }) => problems.length === 0).length;
  outbox.print([
    `niceeval ${VERSION} on Node ${process.versions.node}`,
    `✓ the project loads: ${plural(project.evals.length, "eval")}, ${plural(project.experiments.length, "experiment")}`,
    ...findings.flatMap(linesOf),
    "",
    `${ready} of ${plural(experiments.length, "experiment")} ready to run.`,
  ]);
  return findings.some(({ problems }) => problems.length > 0) ? ExitCode.fails : ExitCode.holds;
}

function examineResultsFolder(): Finding {
  try {
    accessSync(existsSync(RESULTS_DIR) ? RESULTS_DIR : ".", constants.W_OK);
    return { title: `results can be stored in ${RESULTS_DIR}`, problems: [], warnings: [] };
  } catch (error) {
    return { title: `results cannot be stored in ${RESULTS_DIR}`, problems: [messageOf(error)], warnings: [] };
  }
}

/** Unlike a run, this goes on after the first problem. */
async function examine({ id, definition }: LoadedExperiment, { project }: JobContext): Promise<Finding> {
  const finding: Finding = { title: `${id}: ${definition.agent.name}`, problems: [], warnings: [] };
  const note = (error: unknown): void => {
    finding.problems.push([messageOf(error), error instanceof UsageError && error.remedy].filter(Boolean).join("\n"));
  };
  try {
    const options = { command: "run" as const, experiments: [id], evals: [] };
    const selected = select(
      project,
      options,
      selectorFor({ notice: (_level, _code, warning) => finding.warnings.push(warning) }),
    );
    const own = selected.find(({ experiment }) => experiment.id === id);
    if (!own) throw new UsageError("its `evals` select nothing");
    const experiment = await resolveExperiment(own, project.config, options);
    finding.title += `${experiment.sandbox ? ` in the ${experiment.sandbox.provider.name} sandbox` : ""}, ${plural(own.evals.length, "eval")}`;
    finding.facts = describeCredentials(experiment.agent, experiment.model);
    for (const step of preflightSteps(experiment, own.evals, {
      config: project.config,
      code: new CodeInputs(project.modules),
      keep: false,
      callsAgent: true,
    })) {
      await step().then((warnings) => finding.warnings.push(...warnings), note);
    }
  } catch (error) {
    note(error);
  }
  return finding;
}

function linesOf({ title, facts, problems, warnings }: Finding): string[] {
  const details = [...(facts ? [facts] : []), ...problems, ...warnings.map((warning) => `warning: ${warning}`)];
  return [
    `${problems.length > 0 ? "✗" : "✓"} ${line(title)}`,
    ...indent(
      details.flatMap((text) => block(text, 30)),
      4,
    ),
  ];
}
