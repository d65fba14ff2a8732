import { groupBy } from "../../core/collections.ts";
import { UsageError } from "../../core/errors.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { configFile } from "../../project/discover.ts";
import type { Project } from "../../project/load.ts";
import { selectExperiments } from "../../project/select.ts";
import { block, indent, line } from "../../reporters/format.ts";
import { CONFORMANCE_CREATES, runConformance, type CheckOutcome } from "../../sandbox/conformance/index.ts";
import { providerOf, type SandboxSpec } from "../../sandbox/spec.ts";
import type { JobContext } from "./context.ts";

const MARKS = { passed: "✓", failed: "✗", skipped: "-" };

export async function conformanceJob(
  experiment: string | undefined,
  { project, outbox, signal }: JobContext,
): Promise<ExitCode> {
  const provider = await providerOf(specOf(project, experiment));
  for (const warning of await provider.preflight({ unattended: false, keep: false }))
    outbox.notice("warning", "sandbox", warning);
  outbox.print([
    `Testing the ${line(provider.name)} sandbox. This will create ${CONFORMANCE_CREATES}, and remove them again.`,
    "",
  ]);
  const outcomes: CheckOutcome[] = [];
  for await (const outcome of runConformance(provider, { signal })) {
    outcomes.push(outcome);
    outbox.print([
      `${MARKS[outcome.verdict]} ${outcome.name}`,
      ...indent(outcome.message ? block(outcome.message, 12) : [], 4),
    ]);
  }
  const counts = groupBy(outcomes, ({ verdict }) => verdict);
  outbox.print(["", `${[...counts].map(([verdict, { length }]) => `${length} ${verdict}`).join(", ")}.`]);
  return counts.has("failed") ? ExitCode.fails : ExitCode.holds;
}

function specOf(project: Project, prefix: string | undefined): SandboxSpec {
  const { sandbox } = project.config;
  if (prefix === undefined && sandbox) return sandbox;
  const experiments = selectExperiments(project, prefix === undefined ? [] : [prefix]);
  const named = experiments.filter(({ id }) => id === prefix);
  const [spec, ...others] = new Set(
    (named.length > 0 ? named : experiments).flatMap(({ definition }) => definition.sandbox ?? sandbox ?? []),
  );
  if (!spec) throw new UsageError("no sandbox is set", `Add \`sandbox\` to ${configFile()} or to an experiment.`);
  if (others.length === 0) return spec;
  throw new UsageError(
    "the experiments use several sandboxes",
    `Name one of ${experiments.map(({ id }) => id).join(", ")}.`,
  );
}
