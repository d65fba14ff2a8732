import type Docker from "dockerode";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { Fault, messageOf } from "../../../core/errors.ts";
import type { Feedback } from "../../../core/feedback.ts";
import { shortHash } from "../../../core/hash.ts";
import { isRecord } from "../../../core/json.ts";
import { clip } from "../../../core/text.ts";
import { orAbort } from "../../abort.ts";
import type { FileEntry } from "../../provider.ts";
import { packTar } from "../../tar.ts";
import { contextEntries, type Dockerfile, dockerfileName } from "./context.ts";
import { asCreateFault, unless } from "./engine.ts";

export interface Source {
  /** An image's name. For a Dockerfile, it is made from the hash of the context. */
  name: string;
  dockerfile?: Dockerfile;
  /** The user named no image, and so expects the usual tools. */
  isDefault?: boolean;
}

export interface Image {
  name: string;
  id: string;
  /** The same with a layer on top. Containers start from this, if there is one. */
  layered?: string;
  user: string;
  workdir: string;
}

const INSPECT_LIMIT_MS = 5000;
const BUILD_LOG_LINES = 15;
/** Node's slim images lack these. Without the certificates, only Node itself can speak HTTPS. */
const TOOLS = "ca-certificates curl git";
const ADD_TOOLS = `command -v git && test -s /etc/ssl/certs/ca-certificates.crt || { apt-get update && apt-get install --yes --no-install-recommends ${TOOLS}; }`;
const images = new Map<string, Promise<Image>>();

/** Pulls or builds the image if the engine lacks it. Attempts that want it together wait for one pull or build. */
export function ensureImage(docker: Docker, source: Source, feedback: Feedback): Promise<Image> {
  const key = `${source.name} ${source.isDefault}`;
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

async function obtain(docker: Docker, { name, dockerfile, isDefault }: Source, feedback: Feedback): Promise<Image> {
  let info = await unless([404], docker.getImage(name).inspect());
  if (!info) {
    if (dockerfile) {
      const recipe = {
        what: dockerfile.path,
        file: dockerfileName(dockerfile),
        entries: [...contextEntries(dockerfile)],
      };
      await build(docker, name, recipe, feedback);
    } else await pull(docker, name, feedback);
    info = await docker.getImage(name).inspect();
  }
  const layered = isDefault ? await withTools(docker, info.Id, feedback) : undefined;
  return { name, id: info.Id, layered, user: info.Config?.User ?? "", workdir: info.Config?.WorkingDir ?? "" };
}

/** Built once for each base. Offline, the base still serves every eval that needs none of the tools. */
async function withTools(docker: Docker, baseId: string, feedback: Feedback): Promise<string | undefined> {
  const text = `FROM ${baseId}\nRUN ${ADD_TOOLS}\n`;
  const name = `niceeval-build:${shortHash(text)}`;
  if (await unless([404], docker.getImage(name).inspect())) return name;
  const entries: FileEntry[] = [{ path: "Dockerfile", kind: "file", mode: 0o644, bytes: Buffer.from(text) }];
  try {
    await build(docker, name, { what: "the layer", file: "Dockerfile", entries }, feedback);
    return name;
  } catch (error) {
    const message = `${TOOLS} could not be added to the default image: ${messageOf(error).split("\n").slice(-3).join(" ")}`;
    feedback.diagnostic({ code: "image-tools-missing", level: "warning", message });
    return undefined;
  }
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

interface Recipe {
  /** Completes "cannot build ...". */
  what: string;
  /** The Dockerfile among the entries. */
  file: string;
  entries: FileEntry[];
}

async function build(docker: Docker, name: string, { what, file, entries }: Recipe, feedback: Feedback): Promise<void> {
  const context = Readable.from([packTar(entries)]);
  const failed = (log: string[]): Fault =>
    new Fault(`cannot build ${what}:\n${log.join("\n")}`, { code: "image-build-failed" });
  const options = { t: name, dockerfile: file, forcerm: true };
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
