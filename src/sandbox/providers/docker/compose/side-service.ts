import type Docker from "dockerode";
import { once } from "../../../../core/collections.ts";
import { Fault } from "../../../../core/errors.ts";
import type { Channel } from "../../../channel/index.ts";
import { filesThrough } from "../../../files.ts";
import type { Instance } from "../../../provider.ts";
import { execChannel, healthOf } from "../container.ts";
import { openChannel } from "../instance.ts";

interface SideService {
  name: string;
  container: Docker.Container;
  user: string;
  workdir: string;
}

/** Its channel opens at the first command, so a service that the eval never enters needs no shell. */
export function sideService(
  docker: Docker,
  { name, container, user, workdir }: SideService,
  timeoutMs: number,
): Instance {
  const channel = once(async (): Promise<Channel> => {
    const info = await container.inspect();
    if (!info.State.Running)
      throw new Fault(`the service ${name} is not running: ${healthOf(info)}`, { code: "sandbox-lost" });
    return openChannel(await execChannel(docker, container), { user, workdir, env: {} }, { timeoutMs });
  });
  const exec: Instance["exec"] = async (request) => (await channel()).exec(request);
  return {
    id: container.id.slice(0, 12),
    workdir,
    otlpHost: null,
    exec,
    ...filesThrough({ exec }),
    destroy: async () => {},
  };
}
