import type Docker from "dockerode";
import { projectPath } from "../../../core/location.ts";
import { messageOf } from "../../../core/errors.ts";
import type { Feedback } from "../../../core/feedback.ts";
import { hashValue, shortHash } from "../../../core/hash.ts";
import { isRecord } from "../../../core/json.ts";
import { orAbort } from "../../abort.ts";
import { createFailed } from "../../faults.ts";
import type { FileEntry } from "../../provider.ts";
import { build } from "./build.ts";
import { loginFor } from "./config.ts";
import { contextEntries, contextHash, type Dockerfile, dockerfileName } from "./context.ts";
import { asCreateFault, recordsOf, unless } from "./engine.ts";

export interface Source {
  /** An image's name. For one that is built, it is made from the hash of all that goes into it. */
  name: string;
  platform?: string;
  /** Absent for an image that is pulled. */
  build?(docker: Docker, feedback: Feedback): Promise<void>;
  /** The user named no image, and so expects the usual tools. */
  isDefault?: boolean;
}

export interface Image {
  name: string;
  id: string;
  /** The image with git and curl added. Containers start from this, if there is one. */
  layered?: string;
  user: string;
  workdir: string;
  entrypoint: string[];
  healthcheck: Docker.HealthConfig | undefined;
}

export const BUILD_REPOSITORY = "niceeval-build";

export function sourceOfDockerfile(dockerfile: Dockerfile, platform: string | undefined): Source {
  const { args } = dockerfile;
  const hash = contextHash(dockerfile);
  const name = `${BUILD_REPOSITORY}:${args || platform ? hashValue([hash, args, platform]) : hash}`;
  const recipe = { what: projectPath(dockerfile.path), file: dockerfileName(dockerfile), args, platform };
  return {
    name,
    build: (docker, feedback) => build(docker, name, { ...recipe, entries: [...contextEntries(dockerfile)] }, feedback),
  };
}

const INSPECT_LIMIT_MS = 5000;
/** Node's slim images lack these. Without the certificates, only Node itself can speak HTTPS. */
const TOOLS = "ca-certificates curl git";
const ADD_TOOLS = `command -v git && test -s /etc/ssl/certs/ca-certificates.crt || { apt-get update && apt-get install --yes --no-install-recommends ${TOOLS}; }`;
const images = new Map<string, Promise<Image>>();

/** Pulls or builds the image if the engine lacks it. Attempts that want it together wait for one pull or build. */
export function ensureImage(docker: Docker, source: Source, feedback: Feedback): Promise<Image> {
  const key = `${source.name} ${source.isDefault} ${source.platform}`;
  const image =
    images.get(key) ??
    obtain(docker, source, feedback).catch((error: unknown) => {
      const fault = asCreateFault(`get the image ${source.name}`, error);
      if (fault.retryable) images.delete(key);
      throw fault;
    });
  images.set(key, image);
  return image;
}

/** The registry's digest, which is the same on every machine, or the id of an image that has never been in a registry. */
export async function digestOf(docker: Docker, name: string): Promise<string | undefined> {
  try {
    const { Id, RepoDigests } = await orAbort(docker.getImage(name).inspect(), AbortSignal.timeout(INSPECT_LIMIT_MS));
    const digests = (RepoDigests ?? []).toSorted().map((each) => each.split("@"));
    // An image that was also pushed elsewhere has a digest for each repository.
    const repository = name.replace(/^docker\.io\/(library\/)?|(:[^/@]*)?(@.*)?$/g, "");
    return (digests.find(([each]) => each === repository) ?? digests[0])?.[1] ?? Id;
  } catch {
    return undefined;
  }
}

async function obtain(docker: Docker, source: Source, feedback: Feedback): Promise<Image> {
  const { name, platform } = source;
  let info = await unless([404], docker.getImage(name).inspect());
  if (!info || !isFor(platform, info)) {
    await (source.build ? source.build(docker, feedback) : pull(docker, source, feedback));
    info = await docker.getImage(name).inspect();
  }
  if (!isFor(platform, info)) throw createFailed(`${name} is for ${info.Os}/${info.Architecture}, not ${platform}`);
  const { User, WorkingDir, Entrypoint, Healthcheck }: Partial<Docker.ImageInspectInfo["Config"]> = info.Config ?? {};
  return {
    name,
    id: info.Id,
    layered: source.isDefault ? await withTools(docker, source, info.Id, feedback) : undefined,
    user: User ?? "",
    workdir: WorkingDir ?? "",
    entrypoint: [Entrypoint ?? []].flat(),
    healthcheck: Healthcheck?.Test?.[0] === "NONE" ? undefined : Healthcheck,
  };
}

function isFor(platform: string | undefined, { Architecture }: Docker.ImageInspectInfo): boolean {
  const wanted = platform?.split("/")[1]?.replace("x86_64", "amd64").replace("aarch64", "arm64");
  return wanted === undefined || wanted === Architecture;
}

/** Adds the tools in a layer, once for each base image. If that fails, as it does offline, the base is used with a warning. */
async function withTools(docker: Docker, base: Source, id: string, feedback: Feedback): Promise<string | undefined> {
  const from = (image: string): string => `FROM ${image}\nRUN ${ADD_TOOLS}\n`;
  const name = `${BUILD_REPOSITORY}:${shortHash(from(id))}`;
  if (await unless([404], docker.getImage(name).inspect())) return name;
  const entries: FileEntry[] = [{ path: "Dockerfile", kind: "file", mode: 0o644, bytes: Buffer.from(from(base.name)) }];
  try {
    await build(docker, name, { what: "the layer", file: "Dockerfile", entries, platform: base.platform }, feedback);
    return name;
  } catch (error) {
    const output = messageOf(error).split("\n").slice(-3, -1).join(" ");
    const message = `${TOOLS} could not be added to the default image: ${output}`;
    feedback.diagnostic({ code: "image-tools-missing", level: "warning", message });
    return undefined;
  }
}

async function pull(docker: Docker, { name, platform }: Source, feedback: Feedback): Promise<void> {
  feedback.progress({ message: `pulling ${name}` });
  const authconfig = await loginFor(name);
  const progress = await docker.pull(name, { ...(platform && { platform }), ...(authconfig && { authconfig }) });
  const layers = new Map<unknown, { current: number; total: number }>();
  for await (const { error, status, id, progressDetail } of recordsOf(progress)) {
    if (typeof error === "string") throw new Error(error);
    if (status !== "Downloading" || !isRecord(progressDetail)) continue;
    layers.set(id, { current: Number(progressDetail.current ?? 0), total: Number(progressDetail.total ?? 0) });
    const megabytes = (key: "current" | "total"): number =>
      Math.round([...layers.values()].reduce((sum, layer) => sum + layer[key], 0) / 1e6);
    feedback.progress({ message: `pulling ${name} (MB)`, current: megabytes("current"), total: megabytes("total") });
  }
}
