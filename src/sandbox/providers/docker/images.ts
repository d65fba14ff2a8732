import type Docker from "dockerode";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { Fault } from "../../../core/errors.ts";
import type { Feedback } from "../../../core/feedback.ts";
import { shortHash } from "../../../core/hash.ts";
import { isRecord } from "../../../core/json.ts";
import { clip } from "../../../core/text.ts";
import type { Snapshots } from "../../provider.ts";
import { packTar } from "../../tar.ts";
import { contextEntries, type Dockerfile, dockerfileName } from "./context.ts";
import { asCreateFault, LABEL, unless } from "./engine.ts";

export interface Source {
  /** An image's name. For a Dockerfile, it is made from the hash of the context. */
  name: string;
  dockerfile?: Dockerfile;
}

export interface Image {
  name: string;
  id: string;
  user: string;
  workdir: string;
}

const BUILD_LOG_LINES = 15;
const images = new Map<string, Promise<Image>>();

/** Pulls or builds the image if the engine lacks it. Attempts that want it together wait for one pull or build. */
export function ensureImage(docker: Docker, source: Source, feedback: Feedback): Promise<Image> {
  const image =
    images.get(source.name) ??
    obtain(docker, source, feedback).catch((error: unknown) => {
      const fault = asCreateFault(`get the image ${source.name}`, error);
      if (fault.retryable) images.delete(source.name);
      throw fault;
    });
  images.set(source.name, image);
  return image;
}

async function obtain(docker: Docker, { name, dockerfile }: Source, feedback: Feedback): Promise<Image> {
  let info = await unless([404], docker.getImage(name).inspect());
  if (!info) {
    await (dockerfile ? build(docker, name, dockerfile, feedback) : pull(docker, name, feedback));
    info = await docker.getImage(name).inspect();
  }
  return { name, id: info.Id, user: info.Config?.User ?? "", workdir: info.Config?.WorkingDir ?? "" };
}

async function pull(docker: Docker, name: string, feedback: Feedback): Promise<void> {
  feedback.progress({ message: `pulling ${name}` });
  const layers = new Map<unknown, { current: number; total: number }>();
  for await (const { error, status, id, progressDetail } of recordsOf(await docker.pull(name))) {
    if (typeof error === "string") throw new Error(error);
    if (status !== "Downloading" || !isRecord(progressDetail)) continue;
    layers.set(id, { current: Number(progressDetail.current ?? 0), total: Number(progressDetail.total ?? 0) });
    const megabytes = (key: "current" | "total"): number =>
      Math.round([...layers.values()].reduce((sum, layer) => sum + layer[key], 0) / 1e6);
    feedback.progress({ message: `pulling ${name} (MB)`, current: megabytes("current"), total: megabytes("total") });
  }
}

async function build(docker: Docker, name: string, dockerfile: Dockerfile, feedback: Feedback): Promise<void> {
  const context = Readable.from([packTar([...contextEntries(dockerfile)])]);
  const failed = (log: string[]): Fault =>
    new Fault(`cannot build ${dockerfile.path}:\n${log.join("\n")}`, { code: "image-build-failed", blame: "eval" });
  const options = { t: name, dockerfile: dockerfileName(dockerfile), forcerm: true };
  let log: string[] = [];
  for await (const { error, stream } of recordsOf(await docker.buildImage(context, options))) {
    if (typeof error === "string") throw /toomanyrequests/.test(error) ? new Error(error) : failed([...log, error]);
    if (typeof stream !== "string" || !stream.trim()) continue;
    log = [...log, clip(stream.trim(), 500)].slice(-BUILD_LOG_LINES);
    if (stream.startsWith("Step ")) feedback.progress({ message: `building the image: ${clip(stream.trim(), 120)}` });
  }
}

async function* recordsOf(input: NodeJS.ReadableStream): AsyncGenerator<Record<string, unknown>> {
  for await (const line of createInterface({ input })) {
    const record: unknown = line.trim() ? JSON.parse(line) : undefined;
    if (isRecord(record)) yield record;
  }
}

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
