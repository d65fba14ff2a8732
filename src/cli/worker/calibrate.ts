import { UsageError } from "../../core/errors.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { LABELS_FILE, readLabels } from "../../project/labels/file.ts";
import type { Label } from "../../project/labels/label.ts";
import type { Project } from "../../project/load.ts";
import { namedEvals } from "../../project/select.ts";
import { calibrationDocument, calibrationLines } from "../../reporters/calibration.ts";
import { jsonText } from "../../reporters/json-text.ts";
import { calibrate, outcomeOf } from "../../runner/calibration/calibrate.ts";
import { casesOf } from "../../runner/calibration/cases.ts";
import { openResults } from "../../runner/plan/selector.ts";
import type { Job } from "../protocol.ts";
import type { JobContext } from "./context.ts";

export async function calibrateJob(
  { evals, model, minAgreement, json }: Extract<Job, { kind: "calibrate" }>,
  { project, outbox, signal }: JobContext,
): Promise<ExitCode> {
  const store = openResults(outbox);
  const cases = casesOf(selectLabels(project, evals), project, store);
  const calibration = await calibrate(cases, { config: project.config, model, signal });
  if (json) outbox.emit({ type: "print", text: jsonText(calibrationDocument(calibration, minAgreement)) });
  else outbox.print(calibrationLines(calibration, minAgreement));
  return ExitCode[outcomeOf(calibration, minAgreement)];
}

function selectLabels(project: Project, evals: string[]): Label[] {
  const chosen = evals.length > 0 ? new Set(namedEvals(project, { evals }, () => {}).map(({ id }) => id)) : undefined;
  const labels = readLabels().filter((label) => chosen?.has(label.eval) ?? true);
  if (labels.length > 0) return labels;
  throw new UsageError(
    `there is no label${chosen ? " of these evals" : ""} in ${LABELS_FILE}`,
    "Read an attempt with `niceeval show @locator`, then run `niceeval label @locator <assertion> pass|fail`.",
  );
}
