import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";

const docker = async (...args) => (await promisify(execFile)("docker", args)).stdout.trim();
const PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

export const newId = () => randomBytes(8).toString("hex");

/**
 * What a stand-in has in place of virtual machines: containers with no network, and none of niceeval's labels.
 * Programs enter them with nsenter, so their pipes behave as under a service's own daemon.
 */
export function machinePool(image, home) {
  const [machines, snapshots] = [new Set(), new Set()];

  async function start(from = image) {
    const container = await docker("run", "-d", "--network=none", from, "sh", "-c", "while :; do sleep 3600; done");
    const pid = await docker("inspect", "-f", "{{.State.Pid}}", container);
    const enter = (argv, { root = false, env = {} } = {}) => {
      const user = root ? [] : ["--setuid=1000", "--setgid=1000"];
      const options = { env: { PATH, HOME: root ? "/root" : home, ...env }, detached: true };
      const child = spawn("nsenter", [`--target=${pid}`, "--mount", "--pid", "--net", ...user, ...argv], options);
      child.stdin.on("error", () => {});
      return child;
    };
    const machine = {
      enter,
      async run(argv, { input, ...options } = {}) {
        const child = enter(argv, options);
        child.stdin.end(input);
        const [stdout, [code]] = await Promise.all([buffer(child.stdout), once(child, "close")]);
        return { stdout, code };
      },
      async snapshot() {
        const id = await docker("commit", container);
        snapshots.add(id);
        return id;
      },
      async remove() {
        if (machines.delete(machine)) await docker("rm", "-f", container);
      },
    };
    machines.add(machine);
    await machine.run(["install", "-d", "-o1000", "-g1000", home], { root: true });
    return machine;
  }

  async function close() {
    await Promise.all([...machines].map((machine) => machine.remove()));
    for (const id of [...snapshots].reverse()) await docker("rmi", id).catch(() => {});
  }

  /** Whether the script succeeds in any machine. */
  async function anywhere(script) {
    const outcomes = await Promise.all([...machines].map((machine) => machine.run(["sh", "-c", script])));
    return outcomes.some(({ code }) => code === 0);
  }

  return { start, close, anywhere };
}
