import type Docker from "dockerode";
import { finished } from "node:stream/promises";
import { sandboxLost } from "../../faults.ts";
import type { Access, ListedSandbox } from "../../provider.ts";
import { connect, LABEL, removeContainer, requireEngine, unless } from "./engine.ts";
import { Group, isKept } from "./group.ts";
import { dockerSnapshots } from "./snapshots.ts";

/** A group is listed once: under the id of the agent's container, or under the group's name if that container was never made. */
export async function listSandboxes(docker: Docker): Promise<ListedSandbox[]> {
  const filters = { label: [LABEL.owner] };
  const [containers, networks, { Volumes }] = await Promise.all([
    docker.listContainers({ all: true, filters }),
    docker.listNetworks({ filters }),
    docker.listVolumes({ filters }),
  ]);
  const found = new Map<string, ListedSandbox>();
  for (const { Labels: labels } of [...networks, ...(Volumes ?? []), ...containers]) {
    const [id, owner] = [labels?.[LABEL.group], labels?.[LABEL.owner]];
    if (id && owner) found.set(id, { id, owner, state: "dormant" });
  }
  for (const container of containers) {
    const { Id, Labels: labels, State } = container;
    const [owner, state] = [labels[LABEL.owner], State === "running" ? "alive" : "dormant"] as const;
    if (owner && labels[LABEL.workdir])
      found.set(labels[LABEL.group] ?? Id, { id: Id.slice(0, 12), owner, kept: isKept(container), state });
  }
  return [...found.values()];
}

export async function dockerAccess(): Promise<Access> {
  const docker = connect();
  await requireEngine(docker);
  /** An id may come from a record on disk, so only a container with our label counts. */
  const inspect = async (id: string): Promise<Docker.ContainerInspectInfo | undefined> => {
    const info = await unless([404], docker.getContainer(id).inspect());
    return info?.Config.Labels[LABEL.owner] ? info : undefined;
  };
  const groupOf = async (id: string): Promise<Group | undefined> => {
    const name = (await inspect(id))?.Config.Labels[LABEL.group];
    return name ? new Group(docker, name) : undefined;
  };
  return {
    list: () => listSandboxes(docker),
    async state(id) {
      const info = await inspect(id);
      return !info ? "expired" : info.State.Running ? "alive" : "dormant";
    },
    async wake(id) {
      await ((await groupOf(id))?.wake() ?? unless([304], docker.getContainer(id).start()));
    },
    async attach(id, argv, { terminal }) {
      const labels = (await inspect(id))?.Config.Labels;
      if (!labels) throw sandboxLost(`there is no container ${id}`);
      const exec = await docker.getContainer(id).exec({
        Cmd: ["/bin/sh", "-c", `PATH=$PATH:$HOME/.npm-global/bin; exec "$@"`, "sh", ...argv],
        User: labels[LABEL.user],
        WorkingDir: labels[LABEL.workdir],
        Env: terminal ? [`TERM=${process.env.TERM ?? "xterm"}`] : [],
        Tty: terminal,
        AttachStdin: true,
        AttachStdout: true,
        AttachStderr: true,
      });
      await connectStdio(docker, exec, terminal);
      const { ExitCode } = await exec.inspect();
      if (ExitCode === null) throw sandboxLost("the connection broke before the command ended");
      return ExitCode;
    },
    async suspend(id) {
      await ((await groupOf(id))?.stop() ?? unless([304], docker.getContainer(id).stop({ t: 0 })));
      return { state: "dormant" };
    },
    async destroy(id) {
      const info = await inspect(id);
      const group = info ? info.Config.Labels[LABEL.group] : id;
      await (group ? new Group(docker, group).remove() : removeContainer(docker.getContainer(id)));
    },
    snapshots: dockerSnapshots(docker),
  };
}

async function connectStdio(docker: Docker, exec: Docker.Exec, terminal: boolean): Promise<void> {
  const { stdin, stdout, stderr } = process;
  const stream = await exec.start({ hijack: true, stdin: true, Tty: terminal });
  // It fails when the program has already ended, and then the size does not matter.
  const resize = (): void => void exec.resize({ h: stdout.rows, w: stdout.columns }).catch(() => {});
  if (terminal) {
    stdin.setRawMode(true);
    stdout.on("resize", resize);
    resize();
    stream.pipe(stdout, { end: false });
  } else docker.modem.demuxStream(stream, stdout, stderr);
  stdin.pipe(stream);
  try {
    await finished(stream, { writable: false });
  } finally {
    if (terminal) stdin.setRawMode(false);
    stdout.off("resize", resize);
    stdin.destroy();
    stream.destroy();
  }
}
