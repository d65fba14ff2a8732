import { ExitCode } from "../../core/exit-codes.ts";
import { plural } from "../../core/text.ts";
import { LABELS_FILE, saveLabel } from "../../project/labels/file.ts";
import { judgedAssertion, type Grade } from "../../project/labels/label.ts";
import { line } from "../../reporters/format.ts";
import { warn, writeLines } from "../../reporters/output.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { openStore } from "../../results/store.ts";

export interface LabelArguments {
  locator: string;
  assertion: string;
  verdict: Grade;
  note?: string;
  run?: string;
}

export async function runLabel({ locator, assertion, verdict, note, run }: LabelArguments): Promise<ExitCode> {
  const attempt = openStore(run ?? RESULTS_DIR, warn).find(locator);
  const judged = judgedAssertion(attempt, assertion);
  const { replaced, count } = await saveLabel(attempt, judged, { label: verdict, note });
  const instead = replaced[0] ? `, in place of the earlier ${replaced[0].label}` : "";
  writeLines(process.stdout, [
    `Labelled ${line(`${attempt.result.id} › ${judged.name}`)} as ${verdict}${instead}.`,
    `${LABELS_FILE} holds ${plural(count, "label")}. Commit it, and measure the judge with \`niceeval calibrate\`.`,
  ]);
  return ExitCode.holds;
}
