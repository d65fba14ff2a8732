import type Docker from "dockerode";
import { memoized } from "../../../../core/collections.ts";
import { Fault } from "../../../../core/errors.ts";
import { Channel } from "../../../channel/index.ts";
import { filesThrough } from "../../../files.ts";
import type { Instance } from "../../../provider.ts";
import { execChannel, healthOf } from "../container.ts";

/**
 * A side service as a sandbox. Each user gets a channel at their first command, which the engine starts as that user. So the
 * image needs no `su`, its users stay as they are, and a service that the eval never enters needs no shell.
 */
export function sideService(docker: Docker, name: string, container: Docker.Container, workdir: string): Instance {
  const channelAs = memoized(async (user: string): Promise<Channel> => {
    const info = await container.inspect();
    if (!info.State.Running)
      throw new Fault(`the service ${name} is not running: ${healthOf(info)}`, { code: "sandbox-lost" });
    const spool = `${info.HostConfig.ReadonlyRootfs ? "/dev/shm" : "/tmp"}/.niceeval-${user}`;
    const transport = await execChannel(docker, container, { user: user === "root" ? "0:0" : user });
    return Channel.open(transport, { workdir, spool, contained: false });
  });
  const exec: Instance["exec"] = async ({ user = "", ...request }) => (await channelAs(user)).exec(request);
  const id = container.id.slice(0, 12);
  return { id, workdir, otlpHost: null, exec, ...filesThrough({ exec }), destroy: async () => {} };
}
