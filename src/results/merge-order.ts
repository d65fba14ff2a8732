import type { SnapshotMeta } from "./format.ts";
import type { StoredSnapshot } from "./stored-attempt.ts";

/**
 * The sequence for a snapshot that comes from another folder, whose numbers mean nothing here. It goes after the one that
 * was before it there, whose copy is in `previousDir`. Beyond that only the clock can say where it belongs, so that old
 * results which are merged late do not hide new ones. `ours` are newest first.
 */
export function sequenceAmong(
  ours: readonly StoredSnapshot[],
  incoming: Pick<SnapshotMeta, "startedAt" | "sequence">,
  previousDir?: string,
): number | undefined {
  const sequenceOf = (snapshot?: StoredSnapshot): number => snapshot?.meta.sequence ?? 0;
  const after = sequenceOf(ours.find(({ dir, meta }) => dir === previousDir || meta.startedAt <= incoming.startedAt));
  if (after === 0 && incoming.sequence === undefined) return undefined;
  const next = ours.findLast((snapshot) => sequenceOf(snapshot) > after);
  // Close to the earlier one, so that a long history fits in before the next.
  return next ? after + (sequenceOf(next) - after) / 1024 : Math.floor(after) + 1;
}
