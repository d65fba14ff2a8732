import { defineCommand } from "../command.ts";
import { numberFlag, textFlag } from "../flags.ts";

export const calibrate = defineCommand({
  usage: "calibrate [evals..]",
  describe: "Ask the judge the labelled cases, and say how often it agrees",
  options: (parser) =>
    parser
      .positional("evals", { type: "string", array: true, describe: "Ids or folders. Default: all" })
      .options({
        model: textFlag("Ask this model in place of the judge's own"),
        "min-agreement": numberFlag("min-agreement", "Exit 1 when agreement is below this fraction"),
        json: { type: "boolean", describe: "Print one JSON document" },
      })
      .epilogue("Exits 3 when the judge leaves a case unanswered."),
  async run({ evals = [], model, minAgreement, json = false }) {
    const { runPlainJob } = await import("../supervisor/plain-job.ts");
    return runPlainJob({ kind: "calibrate", evals, model, minAgreement, json });
  },
});
