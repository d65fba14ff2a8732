import type Docker from "dockerode";
import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { createFailed } from "../../faults.ts";
import { healthOf } from "./container.ts";
import { LABEL, removeContainer, statusOf, unless } from "./engine.ts";

/** Labels cannot be changed, so a container is marked as kept by its name. */
export const KEPT_PREFIX = "niceeval-kept-";

export interface Network {
  name: string;
  subnet: string;
}

const SUBNET_TRIES = 50;
/** For a database to write out what it holds in memory. */
const STOP_SECONDS = 10;

/** A sandbox of several containers. All its parts have one label, so it can be found and removed whole by its name alone. */
export class Group {
  readonly docker: Docker;
  readonly name: string;
  readonly labels: Record<string, string>;
  readonly #filters: { label: string[] };

  constructor(docker: Docker, name: string, owner = "") {
    this.docker = docker;
    this.name = name;
    this.labels = { [LABEL.group]: name, [LABEL.owner]: owner };
    this.#filters = { label: [`${LABEL.group}=${name}`] };
  }

  /** An isolated network has no route to the outside, nor to the host. */
  async addNetwork(key: string, { isolated, subnet }: { isolated: boolean; subnet?: string }): Promise<Network> {
    const name = `${this.name}_${key}`;
    const Options = isolated ? { "com.docker.network.bridge.inhibit_ipv4": "true" } : undefined;
    for (let tries = 0; tries < (subnet ? 1 : SUBNET_TRIES); tries++) {
      const Subnet = subnet ?? randomSubnet();
      const IPAM = { Driver: "default", Config: [{ Subnet }] };
      try {
        await this.docker.createNetwork({ Name: name, Labels: this.labels, Internal: isolated, IPAM, Options });
        return { name, subnet: Subnet };
      } catch (error) {
        if (statusOf(error) !== 403) throw error;
      }
    }
    const message = subnet
      ? `the Compose file fixes the subnet ${subnet}, which is in use. Remove it, or run with --max-concurrency 1.`
      : "no subnet is free. Run `niceeval sandbox prune`, or set NICEEVAL_DOCKER_SUBNETS to another range, such as 10.99.";
    throw createFailed(message, { retryable: true });
  }

  containers(): Promise<Docker.ContainerInfo[]> {
    return this.docker.listContainers({ all: true, filters: this.#filters });
  }

  async remove(): Promise<void> {
    const { docker } = this;
    await Promise.all((await this.containers()).map(({ Id }) => removeContainer(docker.getContainer(Id))));
    const filters = this.#filters;
    const [networks, { Volumes }] = await Promise.all([
      docker.listNetworks({ filters }),
      docker.listVolumes({ filters }),
    ]);
    await Promise.all([
      ...networks.map(({ Id }) => unless([404], docker.getNetwork(Id).remove())),
      ...(Volumes ?? []).map(({ Name }) => unless([404], docker.getVolume(Name).remove())),
    ]);
  }

  /** Only what runs is marked, so that waking the group does not repeat a job that has finished. */
  async markAsKept(): Promise<void> {
    const running = (await this.containers()).filter(({ State }) => State === "running");
    await Promise.all(
      running.map(({ Id }) => this.docker.getContainer(Id).rename({ name: KEPT_PREFIX + Id.slice(0, 12) })),
    );
  }

  async stop(): Promise<void> {
    const stopping = (await this.containers()).map(({ Id, Labels }) => {
      const isSideService = Labels["com.docker.compose.service"] && !Labels[LABEL.workdir];
      return unless([304], this.docker.getContainer(Id).stop({ t: isSideService ? STOP_SECONDS : 0 }));
    });
    await Promise.all(stopping);
  }

  /** Starts the kept containers in their original order, and waits for each one's health check before the next. */
  async wake(): Promise<void> {
    const kept = (await this.containers()).filter(isKept).map(({ Id }) => this.docker.getContainer(Id));
    const infos = await Promise.all(kept.map((container) => container.inspect()));
    for (const { Id } of infos.toSorted((a, b) => Date.parse(a.State.StartedAt) - Date.parse(b.State.StartedAt))) {
      const container = this.docker.getContainer(Id);
      await unless([304], container.start());
      while (healthOf(await container.inspect()) === "starting") await sleep(200);
    }
  }
}

export function isKept({ Names }: Docker.ContainerInfo): boolean {
  return Names.some((name) => name.startsWith(`/${KEPT_PREFIX}`));
}

/** One of 1,024 subnets, each with room for 61 containers. The engine's own pools hold only 31 networks in all. */
function randomSubnet(): string {
  const range = (process.env.NICEEVAL_DOCKER_SUBNETS || "10.213").split(".").slice(0, 2).join(".");
  return `${range}.${randomInt(256)}.${randomInt(4) * 64}/26`;
}
