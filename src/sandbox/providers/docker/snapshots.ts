import type Docker from "dockerode";
import { shortHash } from "../../../core/hash.ts";
import type { Snapshots } from "../../provider.ts";
import { LABEL, unless } from "./engine.ts";

export const SNAPSHOT_REPOSITORY = "niceeval-snapshot";

export function snapshotImage(key: string): string {
  return `${SNAPSHOT_REPOSITORY}:${shortHash(key)}`;
}

export function dockerSnapshots(docker: Docker): Snapshots {
  return {
    /** A snapshot is out of date once its base's name stands for another image. */
    async has(key) {
      const labels = (await unless([404], docker.getImage(snapshotImage(key)).inspect()))?.Config.Labels;
      const name = labels?.[LABEL.base];
      if (!name) return false;
      const base = await unless([404], docker.getImage(name).inspect());
      return !base || base.Id === labels[LABEL.baseId];
    },
    async list() {
      const found = await docker.listImages({ filters: { reference: [SNAPSHOT_REPOSITORY] } });
      return found.flatMap(({ Labels }) => Labels?.[LABEL.snapshot] ?? []);
    },
    async remove(key) {
      await unless([404], docker.getImage(snapshotImage(key)).remove());
    },
  };
}
