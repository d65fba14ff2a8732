import { groupBy } from "../../core/collections.ts";
import type { SkippedDir } from "../format.ts";

export interface GroupedSkips {
  /** Snapshots of another format version, together where one program wrote them in one version. */
  groups: (Pick<SkippedDir, "producer" | "schemaVersion"> & { dirs: string[] })[];
  /** Those that were skipped for another reason. */
  rest: SkippedDir[];
}

export function groupIncompatibleVersionSkips(skipped: readonly SkippedDir[]): GroupedSkips {
  const incompatible = skipped.filter(({ reason }) => reason === "incompatible-version");
  const byVersion = groupBy(incompatible, ({ producer, schemaVersion }) =>
    JSON.stringify([producer?.name, producer?.version, schemaVersion]),
  );
  const groups = [...byVersion.values()].map((group) => ({
    producer: group[0]?.producer,
    schemaVersion: group[0]?.schemaVersion,
    dirs: group.map(({ dir }) => dir),
  }));
  return { groups, rest: skipped.filter(({ reason }) => reason !== "incompatible-version") };
}
