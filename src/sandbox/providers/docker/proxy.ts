import type Docker from "dockerode";
import { createInterface } from "node:readline";
import { fieldsOf, parseJson } from "../../../core/wire.ts";
import { orAbort } from "../../abort.ts";
import { createFailed, sandboxLost } from "../../faults.ts";
import { CappedOutput } from "../../output.ts";
import type { CreateRequest } from "../../provider.ts";
import { attach, HOST_GATEWAY, NO_LOG, OPEN_STDIN } from "./container.ts";
import type { Group, Network } from "./group.ts";
import type { Image } from "./images.ts";
import { proxyScript, type AllowLists, type ProxySettings } from "./proxy-program.ts";

/** The only route to the outside for a group whose networks are isolated. */
export interface Proxy {
  /** What a container needs to use it, given the names that it reaches directly. */
  settingsFor(network: Network, neighbours: string[]): { dns: string; env: Record<string, string> };
  setLists(lists: AllowLists): Promise<void>;
  /** Resolves if it ends. Requests then fail through no fault of the agent's. */
  lost: Promise<Error>;
  close(): void;
}

const PROXY_PORT = 3128;

export async function startProxy(
  group: Group,
  { image, lists, networks }: { image: Image; lists: AllowLists; networks: Network[] },
  { signal, onRefused }: CreateRequest,
): Promise<Proxy> {
  const listed = lists.flat().flatMap((entry) => /^[^:]*:(\d+)$/.exec(entry)?.slice(1) ?? []);
  const ports = [...new Set([PROXY_PORT, 80, 443, ...listed.map(Number)])];
  const settings: ProxySettings = { lists, ports, addresses: networks.map(addressOn) };
  const container = await group.docker.createContainer(containerOptions(group, image, settings));
  for (const network of networks) {
    const EndpointConfig = { IPAMConfig: { IPv4Address: addressOn(network) } };
    await group.docker.getNetwork(network.name).connect({ Container: container.id, EndpointConfig });
  }
  const { stdin, stdout, stderr, ended } = await attach(group.docker, container);
  const errorOutput = new CappedOutput(1000);
  stderr.on("data", (chunk: Buffer) => errorOutput.add(chunk));
  let onReady = (): void => {};
  createInterface({ input: stdout }).on("line", (line) => {
    const { ready, host, port } = fieldsOf(parseJson(line));
    if (ready) onReady();
    else if (typeof host === "string" && typeof port === "number") onRefused?.(host, port);
  });
  const untilReady = async (act: () => unknown): Promise<void> => {
    const ready = new Promise<boolean>((resolve) => (onReady = () => resolve(true)));
    await act();
    if (!(await Promise.race([ready, ended])))
      throw createFailed(`the allow-list's proxy ended: ${errorOutput.text()}`);
  };
  let isClosed = false;
  await orAbort(
    untilReady(() => container.start()),
    signal,
  );
  return {
    settingsFor,
    setLists: (next) => untilReady(() => stdin.write(`\n${JSON.stringify(next)}\n`)),
    lost: new Promise((resolve) => {
      void ended.then(
        () => isClosed || resolve(sandboxLost(`its allow-list's proxy ended. ${errorOutput.text()}`.trim())),
      );
    }),
    close: () => void (isClosed = true),
  };
}

function containerOptions(group: Group, image: Image, settings: ProxySettings): Docker.ContainerCreateOptions {
  return {
    name: `${group.name}-proxy`,
    Image: image.id,
    Entrypoint: ["node", "-e", proxyScript(settings)],
    Cmd: [],
    User: "0:0",
    ...OPEN_STDIN,
    Labels: group.labels,
    HostConfig: {
      LogConfig: NO_LOG,
      ExtraHosts: [HOST_GATEWAY],
      CapDrop: ["ALL"],
      CapAdd: ["NET_BIND_SERVICE"],
      // It is on both networks, and must not route between them.
      Sysctls: { "net.ipv4.ip_forward": "0" },
    },
  };
}

/** The proxy takes the subnet's last address, since the engine hands out addresses from the first. */
function addressOn({ subnet }: Network): string {
  const [start = "", bits] = subnet.split("/");
  const last = start.split(".").reduce((sum, part) => sum * 256 + Number(part), 0) + 2 ** (32 - Number(bits)) - 2;
  return [24, 16, 8, 0].map((shift) => (last >>> shift) & 255).join(".");
}

function settingsFor(network: Network, neighbours: string[]): ReturnType<Proxy["settingsFor"]> {
  const url = `http://${addressOn(network)}:${PROXY_PORT}`;
  const direct = ["localhost", "127.0.0.1", "::1", network.subnet, ...neighbours].join(",");
  const env = {
    http_proxy: url,
    https_proxy: url,
    no_proxy: direct,
    HTTP_PROXY: url,
    HTTPS_PROXY: url,
    NO_PROXY: direct,
  };
  return { dns: addressOn(network), env };
}
