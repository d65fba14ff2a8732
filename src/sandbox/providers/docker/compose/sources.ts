import { isAbsolute, resolve } from "node:path";
import { hashValue } from "../../../../core/hash.ts";
import { redactDeep } from "../../../../core/redact.ts";
import { fieldsOf, stringOf, type Fields } from "../../../../core/wire.ts";
import { runBuild } from "../build.ts";
import { contextHash, hashEntries, type Dockerfile } from "../context.ts";
import { BUILD_REPOSITORY, type Source } from "../images.ts";
import { buildPathsOf, isInside } from "./host-access.ts";
import { bindsOf, composeText, declaredFilesOf, FROM_STDIN, type ComposeModel } from "./model.ts";
import { entriesAt } from "./mounts.ts";

/** The image of each service that names or builds one. One service may name the image that another builds. */
export function sourcesOf(model: ComposeModel, defaultPlatform: string | undefined): Map<string, Source> {
  const services = Object.entries(model.services);
  const sources = new Map<string, Source>();
  for (const [name, service] of services) {
    const platform = stringOf(service.platform) ?? defaultPlatform;
    const { build } = service.build
      ? service
      : (services.find(([, each]) => each.build && each.image === service.image)?.[1] ?? {});
    if (build && (service.build || service.image))
      sources.set(name, builtSource(model, name, fieldsOf(build), platform));
    else if (typeof service.image === "string") sources.set(name, { name: service.image, platform });
  }
  return sources;
}

/** An image that Compose builds. Its tag is a hash of everything that goes into it. */
function builtSource(model: ComposeModel, service: string, build: Fields, platform: string | undefined): Source {
  const dockerfile = dockerfileOf(build);
  const others = buildPathsOf(build).filter((path) => path !== dockerfile?.path && path !== dockerfile?.context);
  const content = [dockerfile && contextHash(dockerfile), others.map((path) => hashEntries(entriesAt(path)))];
  const name = `${BUILD_REPOSITORY}:${hashValue([portable(model, build), content, platform])}`;
  const stdin = composeText({ services: { image: { build, image: name, platform } }, secrets: model.secrets });
  const args = ["compose", "--project-name=niceeval", ...FROM_STDIN, "--progress=plain", "build"];
  const what = `the service ${service} of ${model.file}`;
  return { name, build: (_docker, feedback) => runBuild(what, args, { stdin, env: model.env }, feedback) };
}

function dockerfileOf({ context, dockerfile }: Fields): Dockerfile | undefined {
  const isHere = typeof context === "string" && isAbsolute(context) && typeof dockerfile === "string";
  return isHere ? { context, path: resolve(context, dockerfile) } : undefined;
}

/** The files and folders of the task that its services mount. */
export function mountedPathsOf(model: ComposeModel): string[] {
  const binds = Object.values(model.services).flatMap(bindsOf);
  return [...binds.map(({ source }) => source), ...declaredFilesOf(model)].filter((path) => isInside(model.root, path));
}

/** All that decides what a fresh project holds, but for the content of pulled images. */
export function hashOfModel(model: ComposeModel, sources: ReadonlyMap<string, Source>): string {
  const { services, networks, volumes, secrets, configs } = model;
  const files = mountedPathsOf(model).map((path) => hashEntries(entriesAt(path)));
  const images = [...sources.values()].map(({ name }) => name);
  return hashValue([portable(model, { services, networks, volumes, secrets, configs }), files, images]);
}

/** The value as text, without secrets or the project's path, so that a new API key or a moved checkout has the same hash. */
function portable({ root }: ComposeModel, value: object): string {
  return JSON.stringify(redactDeep(value)).replaceAll(JSON.stringify(root).slice(1, -1), "");
}
