import type Docker from "dockerode";
import { messageOf, UsageError } from "../../../core/errors.ts";
import { hashValue } from "../../../core/hash.ts";
import type { JsonValue } from "../../../core/json.ts";
import { jsonOf } from "../../../core/wire.ts";
import { orAbort } from "../../abort.ts";
import type { CreateRequest, Environment, Instance, Provider } from "../../provider.ts";
import { DEFAULT_PLACE, envIdentity, networkOf, sandboxEnv, withoutUnset } from "../settings.ts";
import type { DockerSandboxOptions } from "../types.ts";
import { listSandboxes } from "./access.ts";
import {
  allowListsOf,
  blueprintOf,
  defaultImageOf,
  placeInCompose,
  platformOf,
  refusalsOf,
  type Blueprint,
} from "./blueprint.ts";
import { startProject } from "./compose/start.ts";
import { connect, mayHaveGpus, requireEngine } from "./engine.ts";
import { digestOf, ensureImage, type Image, type Source } from "./images.ts";
import type { ContainerSettings } from "./instance.ts";
import { dockerSnapshots } from "./snapshots.ts";
import { startContainer } from "./start.ts";

export function dockerProvider(options: DockerSandboxOptions): Provider {
  const docker = connect();
  const blueprints = new Map<string, Promise<Blueprint>>();
  const blueprintFor = (environment: Environment): Promise<Blueprint> => {
    const { image, dockerfile, compose, service, platform } = environment;
    const key = JSON.stringify([image, dockerfile, compose, service, platform]);
    const blueprint = blueprints.get(key) ?? blueprintOf(options, environment);
    blueprints.set(key, blueprint);
    return blueprint;
  };
  const refusals = (environment: Environment): Promise<string[]> =>
    blueprintFor(environment).then(
      (blueprint) => refusalsOf(options, environment, blueprint),
      (error: unknown) => [messageOf(error)],
    );
  return {
    name: "docker",
    concurrency: 10,
    // Most of a project's start is waiting for its health checks.
    createConcurrency: options.compose ? 10 : 4,
    publicConfig: () => publicConfigOf(options),
    // An environment that cannot be read is refused before it runs, so its identity does not matter.
    identity: async (environment = {}) =>
      identityOf(options, environment, await blueprintFor(environment).catch(() => undefined)),
    imageDigest: (environment = {}) =>
      blueprintFor(environment).then(
        (blueprint) => pulledDigestOf(docker, blueprint),
        () => undefined,
      ),
    async preflight() {
      const [refusal] = await refusals({});
      if (refusal) throw new UsageError(refusal);
      await requireEngine(docker);
      return [];
    },
    unsupported: async ({ gpus }) => (gpus && !(await mayHaveGpus(docker)) ? ["gpus"] : []),
    refusals,
    async create(request) {
      const environment = request.environment ?? {};
      const [refusal] = await refusals(environment);
      if (refusal) throw new UsageError(refusal);
      return create(docker, options, await blueprintFor(environment), request);
    },
    list: () => listSandboxes(docker),
    snapshots: dockerSnapshots(docker),
  };
}

async function create(
  docker: Docker,
  options: DockerSandboxOptions,
  blueprint: Blueprint,
  request: CreateRequest,
): Promise<Instance> {
  const { environment = {}, isForSnapshot, feedback, signal } = request;
  const obtain = (source: Source): Promise<Image> => orAbort(ensureImage(docker, source, feedback), signal);
  const base = await obtain(blueprint.source);
  const lists = isForSnapshot ? undefined : allowListsOf(options, environment);
  const settings: ContainerSettings = {
    base,
    ...placeOf(environment, blueprint, base),
    ...limitsOf(options, environment),
    isOffline: networkOf(options.network, environment) === "none",
    allowed: lists && { ...lists, proxyImage: await obtain({ name: defaultImageOf(options) }) },
    env: sandboxEnv(options.env, environment),
  };
  if (!blueprint.compose || isForSnapshot) return startContainer(docker, settings, request);
  const { model, main, others } = blueprint.compose;
  const images = await Promise.all([...others].map(async ([name, source]) => [name, await obtain(source)] as const));
  return startProject(docker, { model, main, images: new Map(images) }, settings, request);
}

/** An eval that brings its own image gets that image's user and workdir, as its task was written for them. */
function placeOf(environment: Environment, blueprint: Blueprint, image: Image): { user: string; workdir: string } {
  const defaults = blueprint.isOwnImage ? { user: image.user || "0", workdir: image.workdir || "/" } : DEFAULT_PLACE;
  const { user = defaults.user, workdir = defaults.workdir } = placeInCompose(blueprint);
  return { user: environment.user ?? user, workdir: environment.workdir ?? workdir };
}

function limitsOf(
  options: DockerSandboxOptions,
  environment: Environment,
): Pick<Environment, "cpus" | "memoryMb" | "gpus"> {
  const { cpus = options.cpus, memoryMb = options.memoryMb, gpus } = environment;
  return { cpus, memoryMb, gpus };
}

function publicConfigOf(options: DockerSandboxOptions): Record<string, JsonValue> {
  const { dockerfile, image = defaultImageOf(options), compose, service, platform, cpus, memoryMb, network } = options;
  const source = dockerfile ? { dockerfile } : { image: compose ? options.image : image };
  return { ...withoutUnset({ ...source, compose, service, platform, cpus, memoryMb }), ...(network && { network }) };
}

function identityOf(
  options: DockerSandboxOptions,
  environment: Environment,
  blueprint: Blueprint | undefined,
): JsonValue {
  const { user, workdir } = environment;
  return jsonOf({
    provider: "docker",
    image: blueprint?.source.name,
    ...limitsOf(options, environment),
    network: networkOf(options.network, environment),
    allow: allowListsOf(options, environment),
    platform: platformOf(options, environment),
    compose: blueprint?.compose && [blueprint.compose.main, blueprint.compose.hash],
    user,
    workdir,
    env: envIdentity(options.env, environment),
  });
}

/** Undefined if nothing is pulled, or some image has not been pulled yet. */
async function pulledDigestOf(docker: Docker, { source, compose }: Blueprint): Promise<string | undefined> {
  const pulled = [source, ...(compose?.others.values() ?? [])].filter((each) => !each.build);
  const digests = await Promise.all(pulled.map(({ name }) => digestOf(docker, name)));
  if (digests.includes(undefined)) return undefined;
  return digests.length > 1 ? hashValue(digests) : digests[0];
}
