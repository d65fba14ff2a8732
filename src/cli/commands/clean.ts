import { defineCommand } from "../command.ts";

export const clean = defineCommand({
  usage: "clean",
  describe: "Delete the stored results",
  options: (parser) =>
    parser
      .option("yes", { alias: "y", type: "boolean", describe: "Do not ask" })
      .epilogue(
        "The next run pays for every attempt again. Kept sandboxes stay on record: see `niceeval sandbox list`.",
      ),
  async run(args) {
    const { runClean } = await import("../results/clean.ts");
    return runClean(args);
  },
});
