import { defineCommand } from "../command.ts";

export const merge = defineCommand({
  usage: "merge <dirs..>",
  describe: "Join results folders, such as the shards of one run, into this project's",
  options: (parser) =>
    parser
      .positional("dirs", {
        type: "string",
        array: true,
        demandOption: true,
        describe: "Results folders, or projects that have one",
      })
      .example("$0 merge shards/*", "After `niceeval run --shard i/n` on each machine")
      .epilogue("Exits 2 for shards of different runs, and 3 when a shard is missing or incomplete."),
  async run({ dirs }) {
    const { runMerge } = await import("../results/merge.ts");
    return runMerge(dirs);
  },
});
