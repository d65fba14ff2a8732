import type Docker from "dockerode";
import { shortHash } from "../../../core/hash.ts";
import { Channel, type Transport } from "../../channel/index.ts";
import { filesThrough } from "../../files.ts";
import { explainingMemoryKills } from "../../memory.ts";
import type { CreateRequest, Instance } from "../../provider.ts";
import { lifetimeSeconds } from "../settings.ts";
import { HOST_NAME } from "./container.ts";
import { isEngineHere, LABEL, removeContainer, unless } from "./engine.ts";
import { KEPT_PREFIX, type Group } from "./group.ts";
import type { Image } from "./images.ts";
import type { AllowLists } from "./proxy-program.ts";
import type { Proxy } from "./proxy.ts";
import { SNAPSHOT_REPOSITORY, snapshotImage } from "./snapshots.ts";

/** The container in which the agent works. */
export interface ContainerSettings {
  base: Image;
  user: string;
  workdir: string;
  cpus?: number;
  memoryMb?: number;
  gpus?: number;
  isOffline: boolean;
  /** The experiment's list, and the eval's. */
  allowed?: { outer?: string[]; own?: string[]; proxyImage: Image };
  env: Record<string, string>;
}

export function imageFor({ base }: ContainerSettings, { snapshot }: CreateRequest): string {
  return snapshot === undefined ? (base.layered ?? base.id) : snapshotImage(snapshot);
}

/** The labels tell the `sandbox` commands who owns the container, and how to enter it. */
export function labelsFor({ user, workdir }: ContainerSettings, { owner }: CreateRequest): Record<string, string> {
  return { [LABEL.owner]: owner, [LABEL.user]: user, [LABEL.workdir]: workdir };
}

export function listsOf(...lists: (readonly string[] | undefined)[]): AllowLists {
  return lists.filter((list) => list !== undefined);
}

export function openChannel(
  transport: Transport,
  { user, workdir, env }: ContainerSettings,
  { timeoutMs, signal }: CreateRequest,
): Promise<Channel> {
  const server = { user, workdir, env, spool: "/.niceeval", contained: true };
  return Channel.open(transport, { ...server, lifetimeSeconds: lifetimeSeconds(timeoutMs) }, signal);
}

export function instanceOf(container: Docker.Container, channel: Channel, settings: ContainerSettings): Instance {
  const exec = explainingMemoryKills((request) => channel.exec(request), settings.memoryMb);
  return {
    id: container.id.slice(0, 12),
    workdir: settings.workdir,
    otlpHost: settings.isOffline || settings.allowed || !isEngineHere() ? null : HOST_NAME,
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

/** As `instanceOf`, for a container that is kept and removed together with its group. */
export function groupInstance(
  { group, proxy }: { group: Group; proxy: Proxy | undefined },
  container: Docker.Container,
  channel: Channel,
  settings: ContainerSettings,
): Instance {
  const close = (): void => {
    channel.close();
    proxy?.close();
  };
  return {
    ...instanceOf(container, channel, settings),
    lost: proxy ? Promise.race([channel.lost, proxy.lost]) : channel.lost,
    allowOnly: proxy && ((hosts) => proxy.setLists(listsOf(settings.allowed?.outer, hosts))),
    async destroy() {
      close();
      await group.remove();
    },
    async keep() {
      await group.markAsKept();
      close();
      await group.stop();
      return { state: "dormant" };
    },
  };
}
