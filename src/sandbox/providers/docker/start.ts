import type Docker from "dockerode";
import { setTimeout as sleep } from "node:timers/promises";
import { Fault } from "../../../core/errors.ts";
import { shortHash } from "../../../core/hash.ts";
import { CHANNEL_COMMAND, type Transport } from "../../channel/index.ts";
import { taskSettingOf } from "../../environment.ts";
import type { CreateRequest, Instance } from "../../provider.ts";
import {
  attach,
  execChannel,
  healthOf,
  HOST_GATEWAY,
  IDLE_COMMAND,
  IDLE_PROCESS,
  logOf,
  NO_LOG,
  OPEN_STDIN,
  SHORT_LOG,
} from "./container.ts";
import { asCreateFault, removeContainer } from "./engine.ts";
import { Group } from "./group.ts";
import {
  groupInstance,
  imageFor,
  instanceOf,
  labelsFor,
  listsOf,
  openChannel,
  type ContainerSettings,
} from "./instance.ts";
import { startProxy, type Proxy } from "./proxy.ts";

type Options = Docker.ContainerCreateOptions;

/** The same when a creation is retried, so that an unclear failure never leaves two. */
export function nameFor({ token }: CreateRequest): string {
  return `niceeval-${shortHash(token)}`;
}

/** One container, with a network and a proxy of its own if it has an allow-list. */
export async function startContainer(
  docker: Docker,
  settings: ContainerSettings,
  request: CreateRequest,
): Promise<Instance> {
  const name = nameFor(request);
  const { base, allowed } = settings;
  const group = allowed && new Group(docker, name, request.owner);
  const runsEntrypoint =
    taskSettingOf(request.environment ?? {}) &&
    !request.isForSnapshot &&
    (base.entrypoint.length > 0 || base.healthcheck);
  try {
    const { proxy, ...confined } = group ? await confine(group, allowed, request) : { proxy: undefined };
    const start = runsEntrypoint ? entrypointOptions(settings, request) : channelOptions(settings, request);
    // Not abortable: a container whose creation was cut short could appear after we had looked for it.
    const container = await docker.createContainer(merged({ name }, commonOptions(settings, request), start, confined));
    request.signal.throwIfAborted();
    const transport = await (runsEntrypoint ? startEntrypoint : startChannel)(
      docker,
      container,
      settings,
      request.signal,
    );
    const channel = await openChannel(transport, settings, request);
    return group
      ? groupInstance({ group, proxy }, container, channel, settings)
      : instanceOf(container, channel, settings);
  } catch (error) {
    // If the engine cannot be reached, a retry meets the same name, and `sandbox prune` finds the label.
    await (group?.remove() ?? removeContainer(docker.getContainer(name))).catch(() => {});
    request.signal.throwIfAborted();
    throw asCreateFault(`start a container of ${base.name}`, error);
  }
}

function merged(...parts: Options[]): Options {
  return parts.reduce((all, part) => ({
    ...all,
    ...part,
    Env: [...(all.Env ?? []), ...(part.Env ?? [])],
    Labels: { ...all.Labels, ...part.Labels },
    HostConfig: { ...all.HostConfig, ...part.HostConfig },
  }));
}

function assignmentsOf(env: Record<string, string>): string[] {
  return Object.entries(env).map(([name, value]) => `${name}=${value}`);
}

function commonOptions(settings: ContainerSettings, request: CreateRequest): Options {
  const { cpus, memoryMb, gpus, isOffline } = settings;
  const memory = memoryMb && Math.round(memoryMb * 1024 * 1024);
  return {
    Image: imageFor(settings, request),
    Labels: labelsFor(settings, request),
    HostConfig: {
      ...(isOffline ? { NetworkMode: "none" } : { ExtraHosts: [HOST_GATEWAY] }),
      NanoCpus: cpus && Math.round(cpus * 1e9),
      Memory: memory,
      MemorySwap: memory,
      DeviceRequests: gpus ? [{ Count: gpus, Capabilities: [["gpu"]] }] : undefined,
    },
  };
}

/** The channel is the first process, so the container ends with it. */
function channelOptions({ base }: ContainerSettings, { keepable }: CreateRequest): Options {
  return {
    Entrypoint: [...CHANNEL_COMMAND],
    Cmd: [],
    // The channel is root's, so that the agent cannot end it or write to it.
    User: "0:0",
    // Set only if the image has a health check: a snapshot keeps this setting, and Compose 2.26 cannot wait for such an
    // image.
    Healthcheck: base.healthcheck && { Test: ["NONE"] },
    ...OPEN_STDIN,
    // The log would hold all output and files, secrets too.
    HostConfig: { AutoRemove: !keepable, LogConfig: NO_LOG },
  };
}

/** Every start setting is given explicitly, because a snapshot holds the channel's settings in place of the image's. */
function entrypointOptions({ base }: ContainerSettings, { environment }: CreateRequest): Options {
  return {
    Entrypoint: [...base.entrypoint, ...IDLE_COMMAND],
    Cmd: [],
    User: base.user || "0",
    Healthcheck: base.healthcheck,
    Env: assignmentsOf(environment?.env ?? {}),
    HostConfig: { LogConfig: SHORT_LOG },
  };
}

async function confine(
  group: Group,
  { outer, own, proxyImage: image }: NonNullable<ContainerSettings["allowed"]>,
  request: CreateRequest,
): Promise<Options & { proxy: Proxy }> {
  const network = await group.addNetwork("default", { isolated: true });
  const proxy = await startProxy(group, { image, lists: listsOf(outer, own), networks: [network] }, request);
  const { dns, env } = proxy.settingsFor(network, []);
  return {
    proxy,
    Labels: group.labels,
    Env: assignmentsOf(env),
    HostConfig: { NetworkMode: network.name, ExtraHosts: [], Dns: [dns], DnsSearch: ["."], CapDrop: ["NET_RAW"] },
  };
}

async function startChannel(
  docker: Docker,
  container: Docker.Container,
  { memoryMb }: ContainerSettings,
): Promise<Transport> {
  const transport = await attach(docker, container, memoryMb);
  await container.start();
  return transport;
}

async function startEntrypoint(
  docker: Docker,
  container: Docker.Container,
  { memoryMb }: ContainerSettings,
  signal: AbortSignal,
): Promise<Transport> {
  await container.start();
  await awaitIdleCommand(container, signal);
  let info = await container.inspect();
  for (; healthOf(info) === "starting"; info = await container.inspect()) await sleep(100, undefined, { signal });
  if (healthOf(info) === "running") return execChannel(docker, container, { memoryMb });
  const log = (await logOf(container, info)).trim().split("\n").slice(-10).join("\n");
  const code = info.State.Running ? "healthcheck-failed" : "task-setup-failed";
  throw new Fault(`the task's container did not come up (${healthOf(info)}). Its log ends:\n${log}`, { code });
}

/** Waits until the entry point has finished its setup and started the idle command, for five seconds at most. */
async function awaitIdleCommand(container: Docker.Container, signal: AbortSignal): Promise<void> {
  for (let waits = 0; waits < 50; waits++) {
    const listing: { Processes: string[][] } | undefined = await container.top().catch(() => undefined);
    if (!listing || listing.Processes.some((columns) => columns.at(-1) === IDLE_PROCESS)) return;
    await sleep(100, undefined, { signal });
  }
}
