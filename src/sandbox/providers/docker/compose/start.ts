import type Docker from "dockerode";
import { setTimeout as sleep } from "node:timers/promises";
import type { ServiceLog } from "../../../../core/result.ts";
import { clip } from "../../../../core/text.ts";
import { fieldsOf, itemsOf, stringOf } from "../../../../core/wire.ts";
import { hasFailed } from "../../../environment.ts";
import { createFailed, ServicesFailed } from "../../../faults.ts";
import type { CreateRequest, Instance } from "../../../provider.ts";
import { runProgram } from "../cli.ts";
import { execChannel, healthOf, logOf } from "../container.ts";
import { asCreateFault } from "../engine.ts";
import { Group, type Network } from "../group.ts";
import { groupInstance, listsOf, openChannel, type ContainerSettings } from "../instance.ts";
import { startProxy } from "../proxy.ts";
import { nameFor } from "../start.ts";
import { composeText, FROM_STDIN, type ComposeModel } from "./model.ts";
import { copiedSourcesOf, copyMounts } from "./mounts.ts";
import { documentOf, withMain, type Project } from "./project.ts";
import { sideService } from "./side-service.ts";

/** How long to wait after killing Compose, so that the engine finishes creating what we are about to remove. */
const SETTLE_MS = 1000;
const SHOWN_LOG_LINES = 8;

/** A Compose project of the attempt's own, once its health checks pass. */
export async function startProject(
  docker: Docker,
  { model: written, main, images }: Pick<Project, "model" | "main" | "images">,
  settings: ContainerSettings,
  request: CreateRequest,
): Promise<Instance> {
  const group = new Group(docker, nameFor(request), request.owner);
  const model = withMain(written, main, settings, request);
  const { allowed, isOffline } = settings;
  try {
    const networks = await addNetworks(group, model, isOffline || allowed !== undefined);
    const proxy =
      allowed &&
      (await startProxy(
        group,
        { image: allowed.proxyImage, lists: listsOf(allowed.outer, allowed.own), networks: [...networks.values()] },
        request,
      ));
    const project = { model, main, images, group, networks, proxy, copied: copiedSourcesOf(model) };
    request.feedback.progress({ message: `starting the services of ${model.file}` });
    await bringUp(project, settings, request.signal);
    return await enter(project, settings, request);
  } catch (error) {
    if (request.signal.aborted) await sleep(SETTLE_MS);
    await group.remove().catch(() => {});
    request.signal.throwIfAborted();
    throw asCreateFault(`start the services of ${model.file}`, error);
  }
}

async function addNetworks(group: Group, model: ComposeModel, isConfined: boolean): Promise<Map<string, Network>> {
  const networks = new Map<string, Network>();
  for (const [name, { external, internal, ipam }] of Object.entries(model.networks)) {
    const subnet = stringOf(itemsOf(fieldsOf(ipam).config)[0]?.subnet);
    if (!external)
      networks.set(name, await group.addNetwork(name, { isolated: isConfined || internal === true, subnet }));
  }
  return networks;
}

async function bringUp(project: Project, settings: ContainerSettings, signal: AbortSignal): Promise<void> {
  const { model, main, group, copied } = project;
  const stdin = composeText(documentOf(project));
  const compose = async (...args: string[]): Promise<void> => {
    const flags = [`--project-name=${group.name}`, ...FROM_STDIN, "--progress=quiet"];
    const { succeeded, stderr } = await runProgram("docker", ["compose", ...flags, ...args], {
      stdin,
      env: model.env,
      signal,
    });
    if (!succeeded) throw await failureOf(project, stderr.at(-1) ?? "");
  };
  if (copied.size > 0) {
    await compose("create");
    for (const [name, container] of await containersOf(group)) {
      const user = name === main ? settings.user : userOf(project, name);
      await copyMounts(container, model.services[name] ?? {}, copied, user);
    }
  }
  await compose("up", "--detach", "--wait");
}

async function enter(project: Project, settings: ContainerSettings, request: CreateRequest): Promise<Instance> {
  const { model, main, images, group } = project;
  const containers = await containersOf(group);
  const own = containers.get(main);
  if (!own) throw createFailed(`Compose did not start the service ${main} of ${model.file}`);
  containers.delete(main);
  const channel = await openChannel(
    await execChannel(group.docker, own, { memoryMb: settings.memoryMb }),
    settings,
    request,
  );
  const services = [...containers].map(([name, container]): [string, Instance] => {
    const workdir = stringOf(model.services[name]?.working_dir) ?? (images.get(name)?.workdir || "/");
    return [name, sideService(group.docker, name, container, workdir)];
  });
  return {
    ...groupInstance(project, own, channel, settings),
    services: new Map(services),
    serviceLogs: () => logsOf(containers),
  };
}

function userOf({ model, images }: Project, service: string): string {
  return stringOf(model.services[service]?.user) ?? (images.get(service)?.user || "0");
}

/** The first container of each service, by the service's name. */
async function containersOf(group: Group): Promise<Map<string, Docker.Container>> {
  const firsts = (await group.containers()).filter(
    ({ Labels }) => Labels["com.docker.compose.container-number"] === "1",
  );
  const named = firsts.map(({ Id, Labels }) => [Labels["com.docker.compose.service"] ?? "", Id] as const);
  return new Map(
    named.toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([name, id]) => [name, group.docker.getContainer(id)]),
  );
}

function logsOf(containers: ReadonlyMap<string, Docker.Container>): Promise<ServiceLog[]> {
  return Promise.all(
    [...containers].map(async ([service, container]) => {
      const info = await container.inspect();
      return { service, state: healthOf(info), log: await logOf(container, info) };
    }),
  );
}

async function failureOf({ model, group }: Project, complaint: string): Promise<ServicesFailed> {
  const logs = (await logsOf(await containersOf(group))).filter(({ state }) => state !== "not started");
  const serviceReports = logs
    .filter((each) => hasFailed(each) && each.state !== "starting")
    .flatMap(({ service, state, log }) => [
      `${service}: ${state}`,
      ...log
        .trimEnd()
        .split("\n")
        .slice(-SHOWN_LOG_LINES)
        .map((line) => `  ${clip(line, 300)}`),
    ]);
  // Without the project's name, attempts that fail alike have the same message.
  const cause = clip(complaint.replaceAll(`${group.name}-`, ""), 500);
  return new ServicesFailed(
    [`the services of ${model.file} did not come up: ${cause}`, ...serviceReports].join("\n"),
    logs,
  );
}
