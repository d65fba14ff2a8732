import { dirname, resolve } from "node:path";
import { UsageError } from "../../../core/errors.ts";
import { projectPath } from "../../../core/location.ts";
import { stringOf } from "../../../core/wire.ts";
import { taskSettingOf } from "../../environment.ts";
import type { Environment } from "../../provider.ts";
import { networkOf } from "../settings.ts";
import type { DockerSandboxOptions } from "../types.ts";
import { hasPlugin } from "./cli.ts";
import { hostAccessOf } from "./compose/host-access.ts";
import { readModel, type ComposeModel } from "./compose/model.ts";
import { hashOfModel, sourcesOf } from "./compose/sources.ts";
import { hasHeredoc, type Dockerfile } from "./context.ts";
import { sourceOfDockerfile, type Source } from "./images.ts";

/** The images and services of a sandbox, worked out from the files alone. */
export interface Blueprint {
  /** The agent's image. */
  source: Source;
  dockerfile?: Dockerfile;
  /** The eval or the Compose file chose the image, so its user and workdir hold. */
  isOwnImage: boolean;
  compose?: { model: ComposeModel; main: string; others: Map<string, Source>; hash: string };
}

export const platformOf = (options: DockerSandboxOptions, environment: Environment): string | undefined =>
  environment.platform ?? options.platform ?? (process.env.DOCKER_DEFAULT_PLATFORM || undefined);

export const defaultImageOf = ({ runtime = "node24" }: DockerSandboxOptions): string =>
  `node:${runtime.replace("node", "")}-slim`;

/** The experiment's allow-list (`outer`) and the eval's (`own`). Undefined if neither has one, or the network is off. */
export function allowListsOf(
  { network }: DockerSandboxOptions,
  environment: Environment,
): { outer?: string[]; own?: string[] } | undefined {
  const [outer, own] = [network, environment.network].map((each) =>
    typeof each === "object" ? each.allow : undefined,
  );
  return (outer ?? own) && networkOf(network, environment) !== "none" ? { outer, own } : undefined;
}

/** Rejects with a `UsageError` for a Compose file that cannot be read. */
export async function blueprintOf(options: DockerSandboxOptions, environment: Environment): Promise<Blueprint> {
  const platform = platformOf(options, environment);
  const { compose, service } = await composeOf(options, environment, platform);
  const { image, dockerfile: own } = environment;
  if (image) return { source: { name: image, platform }, isOwnImage: true, compose };
  // A service that the eval's Dockerfile builds may name an image too, which is then only a name for the result.
  const isBuiltByCompose = compose?.model.services[compose.main]?.build !== undefined;
  if (service && (!own || isBuiltByCompose)) return { source: service, isOwnImage: true, compose };
  const path = options.dockerfile && resolve(options.dockerfile);
  const dockerfile = own ?? (path ? { path, context: dirname(path), args: options.buildArgs } : undefined);
  if (dockerfile)
    return { source: sourceOfDockerfile(dockerfile, platform), dockerfile, isOwnImage: Boolean(own), compose };
  const source = { name: options.image ?? defaultImageOf(options), platform, isDefault: !options.image };
  return { source, isOwnImage: false, compose };
}

async function composeOf(
  options: DockerSandboxOptions,
  environment: Environment,
  platform: string | undefined,
): Promise<{ compose?: Blueprint["compose"]; service?: Source }> {
  const file = environment.compose ?? options.compose;
  if (file === undefined) return {};
  const named = environment.service ?? (environment.compose ? undefined : options.service);
  const main = named ?? "main";
  const model = await readModel(resolve(file), taskSettingOf(environment));
  const names = Object.keys(model.services);
  if (named && !names.includes(named))
    throw new UsageError(`${model.file} has no service "${named}". It has ${names.join(", ") || "none"}`);
  const others = sourcesOf(model, platform);
  const [hash, service] = [hashOfModel(model, others), others.get(main)];
  others.delete(main);
  const bare = names.find((name) => name !== main && !others.has(name));
  if (bare) throw new UsageError(`the service ${bare} of ${model.file} has neither an image nor a build`);
  return { compose: { model, main, others, hash }, service };
}

/** The agent's user and workdir, where the Compose file says. */
export function placeInCompose({ compose }: Blueprint): { user?: string; workdir?: string } {
  const service = compose?.model.services[compose.main];
  return { user: stringOf(service?.user), workdir: stringOf(service?.working_dir) };
}

export async function refusalsOf(
  options: DockerSandboxOptions,
  environment: Environment,
  { dockerfile, compose }: Blueprint,
): Promise<string[]> {
  const refusals: string[] = [];
  if (dockerfile && hasHeredoc(dockerfile) && !(await hasPlugin("buildx")))
    refusals.push(
      `${projectPath(dockerfile.path)} has a heredoc, which only BuildKit reads. Install the docker CLI with its buildx plugin`,
    );
  const isConfined =
    allowListsOf(options, environment) !== undefined || networkOf(options.network, environment) === "none";
  const asked = compose && (isConfined || !options.allowHostAccess) ? hostAccessOf(compose.model, isConfined) : [];
  const remedy = options.allowHostAccess
    ? "That would undo the limit on its network"
    : "If you trust it, set allowHostAccess: true in dockerSandbox()";
  if (asked.length > 0) refusals.push(`${compose?.model.file} asks for the host: ${asked.join(", ")}. ${remedy}`);
  return refusals;
}
