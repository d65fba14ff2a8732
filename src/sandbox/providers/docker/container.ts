import type Docker from "dockerode";
import { Duplex, PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { codeOf, messageOf } from "../../../core/errors.ts";
import { CHANNEL_COMMAND, type Transport } from "../../channel/index.ts";
import { outOfMemory } from "../../memory.ts";

export const HOST_NAME = "host.docker.internal";
export const HOST_GATEWAY = `${HOST_NAME}:host-gateway`;

export const IDLE_PROCESS = "sleep 2147483647";

/** What a container runs when only its entry point has work to do. */
export const IDLE_COMMAND = ["sh", "-c", `exec ${IDLE_PROCESS}`];

/** The engine closes stdin when we detach or die, which ends the container. */
export const OPEN_STDIN = { OpenStdin: true, StdinOnce: true, AttachStdin: true };

export const NO_LOG = { Type: "none", Config: {} };
export const SHORT_LOG = { Type: "json-file", Config: { "max-size": "1m", "max-file": "2" } };

const MAX_LOG_CHARACTERS = 64_000;

/** The streams of a container's first process. */
export async function attach(docker: Docker, container: Docker.Container, memoryMb?: number): Promise<Transport> {
  const stream = await container.attach({ stream: true, hijack: true, stdin: true, stdout: true, stderr: true });
  return transportOf(docker, stream, () => causeOfDeath(docker, container.id, memoryMb));
}

/** Starts the channel's server beside a container's own processes. An empty user is the container's. */
export async function execChannel(
  docker: Docker,
  container: Docker.Container,
  { user = "0:0", memoryMb }: { user?: string; memoryMb?: number },
): Promise<Transport> {
  const streams = { AttachStdin: true, AttachStdout: true, AttachStderr: true };
  const exec = await container.exec({ Cmd: [...CHANNEL_COMMAND], User: user, WorkingDir: "/", ...streams });
  const stream = await exec.start({ hijack: true, stdin: true });
  return transportOf(docker, stream, async () => {
    const code = (await exec.inspect().catch(() => undefined))?.ExitCode;
    if (code === 126 || code === 127) return "its image has no /bin/sh";
    return code === 0 || code === 1 ? "its command server ended" : causeOfDeath(docker, container.id, memoryMb);
  });
}

function transportOf(docker: Docker, stream: NodeJS.ReadWriteStream, cause: Transport["cause"]): Transport {
  if (!(stream instanceof Duplex)) throw new TypeError("the engine did not hand over the connection");
  // An error is followed by "close".
  stream.on("error", () => {});
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  docker.modem.demuxStream(stream, stdout, stderr);
  const ended = new Promise<void>((resolve) => stream.on("end", resolve).on("close", resolve)).then(
    () => void stream.destroy(),
  );
  return { stdin: stream, stdout, stderr, ended, cause };
}

/** A container's state in a few words. If it has a health check, "running" means that the check passes. */
export function healthOf({ State }: Docker.ContainerInspectInfo): string {
  if (State.Status === "created") return "not started";
  if (State.Restarting) return "restarting";
  if (State.Running) return !State.Health || State.Health.Status === "healthy" ? "running" : State.Health.Status;
  if (State.OOMKilled) return "killed for lack of memory";
  return State.ExitCode === 0 ? "finished" : `exited with code ${State.ExitCode}`;
}

/** The end of its output, and of a health check that fails. */
export async function logOf(container: Docker.Container, info: Docker.ContainerInspectInfo): Promise<string> {
  const bytes = await container.logs({ stdout: true, stderr: true, tail: 1000 });
  const parts: Buffer[] = info.Config.Tty ? [bytes] : [];
  for (let at = 0; !info.Config.Tty && at + 8 <= bytes.length; at += 8 + bytes.readUInt32BE(at + 4))
    parts.push(bytes.subarray(at + 8, at + 8 + bytes.readUInt32BE(at + 4)));
  const check = info.State.Health?.Log?.at(-1);
  const complaint = check?.ExitCode ? `[health check, exit code ${check.ExitCode}] ${check.Output}` : "";
  const whole = parts.join("") + complaint;
  // From the start of a line, since half a secret would not be redacted.
  return whole.length > MAX_LOG_CHARACTERS ? whole.slice(-MAX_LOG_CHARACTERS).replace(/^.*\n?/, "") : whole;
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
