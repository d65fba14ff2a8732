import type Docker from "dockerode";
import { Duplex, PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { codeOf, messageOf } from "../../../core/errors.ts";
import { shortHash } from "../../../core/hash.ts";
import { Channel, CHANNEL_COMMAND, type Transport } from "../../channel/index.ts";
import { filesThrough } from "../../files.ts";
import { explainingMemoryKills, outOfMemory } from "../../memory.ts";
import type { CreateRequest, Instance } from "../../provider.ts";
import { lifetimeSeconds } from "../settings.ts";
import { KEPT_PREFIX } from "./access.ts";
import { asCreateFault, isEngineHere, LABEL, removeContainer, unless } from "./engine.ts";
import type { Image } from "./images.ts";
import { SNAPSHOT_REPOSITORY, snapshotImage } from "./snapshots.ts";

export interface ContainerSettings {
  base: Image;
  user: string;
  workdir: string;
  cpus?: number;
  memoryMb?: number;
  gpus?: number;
  network?: string;
  env: Record<string, string>;
}

const HOST_NAME = "host.docker.internal";

export async function startContainer(
  docker: Docker,
  settings: ContainerSettings,
  request: CreateRequest,
): Promise<Instance> {
  const name = `niceeval-${shortHash(request.token)}`;
  const { user, workdir, env } = settings;
  try {
    // Not abortable: a container whose creation was cut short could appear after we had looked for it.
    const container = await docker.createContainer({ name, ...containerOptions(settings, request) });
    request.signal.throwIfAborted();
    const transport = await attach(docker, container, settings.memoryMb);
    await container.start();
    const server = { user, workdir, env, spool: "/.niceeval", contained: true };
    const channel = await Channel.open(
      transport,
      { ...server, lifetimeSeconds: lifetimeSeconds(request.timeoutMs) },
      request.signal,
    );
    return instanceOf(container, channel, settings);
  } catch (error) {
    // If the engine cannot be reached, a retry meets the same name, and `sandbox prune` finds the label.
    await removeContainer(docker.getContainer(name)).catch(() => {});
    request.signal.throwIfAborted();
    throw asCreateFault(`start a container of ${settings.base.name}`, error);
  }
}

function containerOptions(settings: ContainerSettings, request: CreateRequest): Docker.ContainerCreateOptions {
  const { base, user, workdir, cpus, memoryMb, gpus, network } = settings;
  const memory = memoryMb && Math.round(memoryMb * 1024 * 1024);
  return {
    Image: request.snapshot === undefined ? (base.layered ?? base.id) : snapshotImage(request.snapshot),
    Entrypoint: [...CHANNEL_COMMAND],
    Cmd: [],
    // The channel is root's, so that the agent cannot end it or write to it.
    User: "0:0",
    Healthcheck: { Test: ["NONE"] },
    // The engine closes stdin when we detach or die, which ends the container.
    OpenStdin: true,
    StdinOnce: true,
    AttachStdin: true,
    Labels: { [LABEL.owner]: request.owner, [LABEL.user]: user, [LABEL.workdir]: workdir },
    HostConfig: {
      AutoRemove: !request.keepable,
      // The log would hold all output and files, secrets too.
      LogConfig: { Type: "none", Config: {} },
      NetworkMode: network,
      ExtraHosts: network === "none" ? [] : [`${HOST_NAME}:host-gateway`],
      NanoCpus: cpus && Math.round(cpus * 1e9),
      Memory: memory,
      MemorySwap: memory,
      DeviceRequests: gpus ? [{ Count: gpus, Capabilities: [["gpu"]] }] : undefined,
    },
  };
}

async function attach(docker: Docker, container: Docker.Container, memoryMb: number | undefined): Promise<Transport> {
  const stream = await container.attach({ stream: true, hijack: true, stdin: true, stdout: true, stderr: true });
  if (!(stream instanceof Duplex)) throw new TypeError("the engine did not hand over the connection");
  // An error is followed by "close".
  stream.on("error", () => {});
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  docker.modem.demuxStream(stream, stdout, stderr);
  const ended = new Promise<void>((resolve) => stream.on("end", resolve).on("close", resolve)).then(
    () => void stream.destroy(),
  );
  return { stdin: stream, stdout, stderr, ended, cause: () => causeOfDeath(docker, container.id, memoryMb) };
}

/** The engine's events are the only record, as the container itself has been removed. */
async function causeOfDeath(docker: Docker, id: string, memoryMb: number | undefined): Promise<string> {
  try {
    const filters = { container: [id], event: ["oom", "kill", "die"] };
    const events = await text(
      await docker.getEvents({
        since: 1,
        until: Date.now() / 1000 + 0.2,
        filters,
        abortSignal: AbortSignal.timeout(3000),
      }),
    );
    // An engine that is shutting down still answers on open connections, but takes no new one.
    await docker.ping();
    if (events.includes('"Action":"kill"'))
      return "its container was stopped from outside: by hand, or because the Docker engine shut down or restarted";
    if (events.includes('"Action":"oom"')) return `its container was killed, as ${outOfMemory(memoryMb)}`;
    const exitCode = /"exitCode":"(\d+)"/.exec(events)?.[1];
    return exitCode
      ? `its container ended with exit code ${exitCode}`
      : "the connection to the Docker engine broke; was it restarted?";
  } catch (error) {
    return `the Docker engine stopped or restarted (${codeOf(error) ?? messageOf(error)})`;
  }
}

function instanceOf(container: Docker.Container, channel: Channel, settings: ContainerSettings): Instance {
  const exec = explainingMemoryKills((request) => channel.exec(request), settings.memoryMb);
  return {
    id: container.id.slice(0, 12),
    workdir: settings.workdir,
    otlpHost: settings.network === "none" || !isEngineHere() ? null : HOST_NAME,
    exec,
    ...filesThrough({ exec }),
    lost: channel.lost,
    async destroy() {
      channel.close();
      await removeContainer(container);
    },
    async keep() {
      await container.rename({ name: KEPT_PREFIX + container.id.slice(0, 12) });
      channel.close();
      await unless([304], container.stop({ t: 0 }));
      return { state: "dormant" };
    },
    async snapshot(key) {
      const { name, id } = settings.base;
      // Without an owner, a container that the user starts from this image is not taken for one of ours.
      const labels = { [LABEL.snapshot]: key, [LABEL.base]: name, [LABEL.baseId]: id, [LABEL.owner]: "" };
      await container.commit({
        _query: { container: container.id, repo: SNAPSHOT_REPOSITORY, tag: shortHash(key) },
        _body: { Labels: labels },
      });
    },
  };
}
