import { dirname, resolve } from "node:path";
import { orAbort } from "../../abort.ts";
import type { Environment, Provider } from "../../provider.ts";
import type { DockerSandboxOptions } from "../types.ts";
import { DEFAULT_PLACE, envIdentity, networkOf, sandboxEnv, withoutUnset } from "../settings.ts";
import { listContainers } from "./access.ts";
import { contextHash, type Dockerfile } from "./context.ts";
import { connect, mayHaveGpus, requireEngine } from "./engine.ts";
import { digestOf, ensureImage, type Image, type Source } from "./images.ts";
import { startContainer } from "./instance.ts";
import { dockerSnapshots } from "./snapshots.ts";

export function dockerProvider(options: DockerSandboxOptions): Provider {
  const docker = connect();
  const { dockerfile, runtime = "node24", cpus, memoryMb, network, env } = options;
  const image = options.image ?? `node:${runtime.replace("node", "")}-slim`;
  const hashes = new Map<string, string>();
  const built = (file: Dockerfile): Source => {
    const key = `${file.path}\n${file.context}`;
    hashes.set(key, hashes.get(key) ?? contextHash(file));
    return { name: `niceeval-build:${hashes.get(key)}`, dockerfile: file };
  };
  const sourceOf = (environment: Environment): Source => {
    if (environment.image) return { name: environment.image };
    if (environment.dockerfile) return built(environment.dockerfile);
    if (dockerfile) return built({ path: resolve(dockerfile), context: dirname(resolve(dockerfile)) });
    return { name: image, isDefault: !options.image };
  };
  const limitsOf = (environment: Environment): Pick<Environment, "cpus" | "memoryMb" | "gpus" | "network"> => ({
    cpus: environment.cpus ?? cpus,
    memoryMb: environment.memoryMb ?? memoryMb,
    gpus: environment.gpus,
    network: networkOf(network, environment),
  });
  return {
    name: "docker",
    concurrency: 10,
    createConcurrency: 4,
    publicConfig: () => withoutUnset({ ...(dockerfile ? { dockerfile } : { image }), cpus, memoryMb, network }),
    identity: async (environment = {}) => ({
      provider: "docker",
      image: sourceOf(environment).name,
      ...withoutUnset({ ...limitsOf(environment), user: environment.user, workdir: environment.workdir }),
      env: envIdentity(env, environment),
    }),
    async imageDigest(environment = {}) {
      const isBuilt = !environment.image && (environment.dockerfile || dockerfile);
      return isBuilt ? undefined : digestOf(docker, sourceOf(environment).name);
    },
    preflight: () => requireEngine(docker).then(() => []),
    unsupported: async ({ gpus }) => (gpus && !(await mayHaveGpus(docker)) ? ["gpus"] : []),
    async create(request) {
      const environment = request.environment ?? {};
      const base = await orAbort(ensureImage(docker, sourceOf(environment), request.feedback), request.signal);
      const settings = {
        base,
        ...placeOf(environment, base),
        ...limitsOf(environment),
        env: sandboxEnv(env, environment),
      };
      return startContainer(docker, settings, request);
    },
    list: () => listContainers(docker),
    snapshots: dockerSnapshots(docker),
  };
}

/** An eval that brings its own image gets that image's user and workdir, as its task was written for them. */
function placeOf(environment: Environment, image: Image): { user: string; workdir: string } {
  const own = environment.image || environment.dockerfile;
  const defaults = own ? { user: image.user || "0", workdir: image.workdir || "/" } : DEFAULT_PLACE;
  return { user: environment.user ?? defaults.user, workdir: environment.workdir ?? defaults.workdir };
}
