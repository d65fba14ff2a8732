import { ExitCode } from "../../core/exit-codes.ts";
import { plural } from "../../core/text.ts";
import { shown } from "../../results/disk.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { mergeResults } from "../../results/merge.ts";
import { line, listed } from "../../reporters/format.ts";
import { warn, writeLines } from "../../reporters/output.ts";
import { table } from "../../reporters/style.ts";

export async function runMerge(dirs: string[]): Promise<ExitCode> {
  const { snapshots, missingShards, incompleteShards } = await mergeResults(RESULTS_DIR, dirs, warn);
  const rows = snapshots.map(({ experimentId, attempts, missing, dir, isNew }) => [
    isNew ? "merged" : "already here",
    line(experimentId),
    plural(attempts, "attempt") + (missing > 0 ? `, ${missing} missing` : ""),
    line(shown(dir), 1000),
  ]);
  writeLines(process.stdout, table(rows));
  const gaps = Object.entries({ missing: missingShards, incomplete: incompleteShards }).filter(
    ([, shards]) => shards.length > 0,
  );
  for (const [state, shards] of gaps) {
    warn(
      `${state}: shard ${listed(shards, 50)}. Merge again with every shard whole, or let \`niceeval run\` do the rest.`,
    );
  }
  const lacksAttempts = snapshots.some(({ missing, isJoined }) => isJoined && missing > 0);
  return gaps.length > 0 || lacksAttempts ? ExitCode.noAnswer : ExitCode.holds;
}
