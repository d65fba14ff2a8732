import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { V1Pod } from "@kubernetes/client-node";
import { Channel, CHANNEL_COMMAND } from "../../channel/index.ts";
import { asOnlyUser } from "../../command.ts";
import { filesThrough } from "../../files.ts";
import { explainingMemoryKills } from "../../memory.ts";
import type { Instance, KeptState } from "../../provider.ts";
import { runScript, succeeded } from "../../script.ts";
import { ANNOTATION, type Cluster, idOf, LABEL, type PodName, reasonOf } from "./cluster.ts";
import { stateOf } from "./pod.ts";

export interface Place {
  /** Undefined in a pod that has one user. */
  user: string | undefined;
  workdir: string;
  /** The image's own `WORKDIR` takes the place of `workdir`. */
  prefersImageWorkdir: boolean;
  memoryMb: number | undefined;
  env: Record<string, string>;
}

const KEPT_FILE = "/dev/shm/.niceeval-kept";

/** When the channel closes, also because this process was killed, the pod ends unless it is being kept. */
const GUARDIAN = `mkdir -p "$0" 2>/dev/null; "$@"; [ -e ${KEPT_FILE} ] || kill 1`;

export async function instanceOf(cluster: Cluster, pod: PodName, place: Place, signal: AbortSignal): Promise<Instance> {
  const { user, env } = place;
  const singleUser = user === undefined;
  const streams = { stdin: new PassThrough(), stdout: new PassThrough(), stderr: new PassThrough() };
  // Where there is a root, the server makes the workdir for its user.
  const argv = ["/bin/sh", "-c", GUARDIAN, singleUser ? place.workdir : "/", ...CHANNEL_COMMAND];
  const { ended } = await cluster.exec(pod, argv, streams);
  const transport = { ...streams, ended: ended.then(() => {}), cause: () => causeOfDeath(cluster, pod) };
  const spool = singleUser ? "/tmp/.niceeval" : "/.niceeval";
  const channel = await Channel.open(transport, { user, workdir: place.workdir, env, spool, contained: true }, signal);
  const workdir = (place.prefersImageWorkdir && (await imageWorkdir(channel))) || place.workdir;
  const run = explainingMemoryKills(
    (request) => channel.exec({ ...request, cwd: request.cwd ?? workdir }),
    place.memoryMb,
  );
  const executor = { exec: singleUser ? asOnlyUser(run, false) : run, singleUser };
  return {
    id: idOf(pod),
    workdir,
    otlpHost: null,
    ...executor,
    ...filesThrough(executor),
    lost: channel.lost,
    async destroy() {
      channel.close();
      await cluster.delete(pod);
    },
    async keep() {
      // First, so that the pod lives on even if the cluster refuses the label.
      succeeded(await runScript(executor, { text: `: >${KEPT_FILE}`, privileged: true }), "mark the pod as kept");
      channel.close();
      const annotations = { [ANNOTATION.user]: user ?? "", [ANNOTATION.workdir]: workdir };
      const kept = await cluster.patch(pod, { metadata: { labels: { [LABEL.kept]: "true" }, annotations } });
      return keptStateOf(kept);
    },
  };
}

/** A pod cannot be suspended. */
export function keptStateOf({ status, spec }: V1Pod): KeptState {
  const endsAt = (status?.startTime?.getTime() ?? Date.now()) + (spec?.activeDeadlineSeconds ?? 0) * 1000;
  return { state: "alive", expiresAt: new Date(endsAt).toISOString() };
}

async function imageWorkdir(channel: Channel): Promise<string | undefined> {
  const script = { text: "readlink /proc/1/cwd", privileged: true };
  const { stdout } = await runScript({ exec: (request) => channel.exec(request) }, script);
  return /^(\/.*)\n$/s.exec(stdout.toString())?.[1];
}

/** The status lags behind the end of the connection. */
async function causeOfDeath(cluster: Cluster, name: PodName): Promise<string> {
  try {
    for (let tries = 0; tries < 8; tries++) {
      const pod = await cluster.read(name);
      if (!pod || pod.metadata?.deletionTimestamp) return "its pod was deleted";
      const state = stateOf(pod);
      if (state && state !== "Completed") return `its pod ended: ${state}`;
      if (state) break;
      await sleep(400);
    }
    return "the connection to its pod broke";
  } catch (error) {
    return `the cluster cannot be reached (${reasonOf(error)})`;
  }
}
