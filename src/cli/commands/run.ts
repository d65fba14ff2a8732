import { idOfName } from "../../project/discover.ts";
import type { RunOptions } from "../../runner/options.ts";
import { defineCommand, type Command } from "../command.ts";
import {
  attemptFlags,
  attemptOptions,
  fromEnvironment,
  numberFlag,
  outputFlags,
  toKeepMode,
  toShard,
} from "../flags.ts";
import { debugFlags, debugOptions, watchFlags } from "../debug-flags.ts";
import { gateFlags, gateOf } from "../gate-flags.ts";
import { filterFlags, filtersOf, variantFlags, variantOf } from "../selection-flags.ts";
import { refuseClashes, startRun } from "../start-run.ts";
import { namesOf } from "../typed-paths.ts";
import { checkStopWhenSure, stopWhenSureOf } from "../stop-when-sure.ts";

export const run = runCommand("run", "Run evals against agents");

export const exp = runCommand("exp", "Like run, but stop an eval at its first pass, and let one pass suffice");

function runCommand(command: RunOptions["command"], describe: string): Command {
  return defineCommand({
    usage: `${command} [experiments] [evals..]`,
    describe,
    options: (parser) =>
      parser
        .positional("experiments", {
          type: "string",
          describe: "An id, a folder or a file, or several joined by commas. Default: all",
        })
        .positional("evals", { type: "string", array: true, describe: "Ids, folders or files. Default: all" })
        .options({
          runs: numberFlag("runs", "Attempts for each eval"),
          budget: numberFlag("budget", "US dollars for each experiment"),
          ...attemptFlags,
          ...filterFlags,
          ...variantFlags,
          ...watchFlags,
          ...debugFlags,
          "early-exit": {
            type: "boolean",
            describe: "Stop an eval's attempts at its first pass (--no-early-exit to refuse)",
          },
          force: { type: "boolean", describe: "Run every attempt, and reuse none" },
          dry: { type: "boolean", describe: "Say what would run, why, and at what cost, and start nothing" },
          shard: { type: "string", requiresArg: true, coerce: toShard, describe: "Run share i of n, such as 1/3" },
          "keep-sandbox": {
            type: "string",
            coerce: toKeepMode,
            describe: "Keep the sandboxes of failed and errored attempts (=all for all)",
          },
          ...gateFlags,
          "stop-when-sure": {
            type: "boolean",
            describe: "With --baseline, take --runs as a ceiling and stop once the gate's answer is plain",
          },
          ...outputFlags,
        })
        .example(`$0 ${command} claude code/ --runs 5`, "One experiment, the evals under code/")
        .epilogue(
          "Exits 0 when the gate holds, 1 when it fails, 2 when it cannot start, 3 with no answer, 130 when interrupted.",
        ),
    async run(args) {
      refuseClashes(args);
      const options: RunOptions = {
        command,
        ...namesOf(args.experiments, args.evals),
        ...filtersOf(args),
        variant: variantOf(args),
        ...attemptOptions(args),
        runs: args.runs ?? fromEnvironment("runs"),
        budget: args.budget ?? fromEnvironment("budget"),
        earlyExit: args.earlyExit,
        force: args.force,
        retry: args.failed && args.force,
        shard: args.shard,
        keep: args.keepSandbox,
        metrics: args.metric,
        needsRate: args.minPassRate !== undefined || args.minScore !== undefined || args.baseline !== undefined,
        ...debugOptions(args, args.maxConcurrency),
      };
      if (args.stopWhenSure) checkStopWhenSure(args);
      const gate = await gateOf(args, options.experiments.map(idOfName));
      if (gate.baseline?.sides.length === 0) options.pendingBaseline = gate.baseline.name;
      if (args.stopWhenSure) options.stopWhenSure = stopWhenSureOf(gate, options);
      if (args.dry) return (await import("../supervisor/plain-job.ts")).runPlainJob({ kind: "dry", options });
      return startRun({ kind: "run", options }, { ...args, gate });
    },
  });
}
