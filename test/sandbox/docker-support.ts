import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { images } from "../support/services.ts";

export const docker = (...args) => execFileSync("docker", args, { encoding: "utf8", stdio: "pipe" }).trim();

/** The containers, networks and volumes that match a filter. */
export const partsOf = (filter) =>
  [
    ["ps", "--all"],
    ["network", "ls"],
    ["volume", "ls"],
  ]
    .flatMap((command) => docker(...command, "--quiet", "--filter", filter).split("\n"))
    .filter(Boolean);

/** The filter for all that one run of the CLI makes. Its sandbox must exist. */
export function ownerFilterOf(sandboxId) {
  return `label=niceeval.owner=${docker("inspect", "--format", '{{index .Config.Labels "niceeval.owner"}}', sandboxId)}`;
}

/** A side service, as YAML. */
export const redis = (more = "") => `  db:
    image: ${images.redis}
    command: redis-server --protected-mode no --dir /data --save 60 1
    volumes: [data:/data]
    healthcheck: { test: redis-cli ping, interval: 0.2s, retries: 100 }
    ${more}
volumes: { data: {} }
`;

/** The address at which containers reach this machine. */
export const gateway = () =>
  docker("run", "--rm", "--add-host=h:host-gateway", images.busybox, "grep", "-w", "h", "/etc/hosts").split(/\s/)[0];

/** A server that containers can reach, and that answers "served". */
export async function serveContainers(create = createServer) {
  const requests = [];
  const server = create((request, response) => response.end(`served ${requests.push(request.url)}`));
  await once(server.listen(0, gateway()), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { ...server.address(), requests };
}
