import type { V1Pod, V1Status } from "@kubernetes/client-node";
import * as Schema from "effect/Schema";
import { asUser } from "../../channel/server.ts";
import { sandboxLost } from "../../faults.ts";
import type { Access } from "../../provider.ts";
import { type Notes, notesOf } from "../notes.ts";
import { ANNOTATION, connect, type PodName } from "./cluster.ts";
import { keptStateOf } from "./instance.ts";

const Note = Schema.Struct({ server: Schema.String, namespace: Schema.String });

/** The namespaces that runs on this machine have used. A role need not allow listing the others. */
export const namespacesUsed = (): Notes<typeof Note.Type> => notesOf("kubernetes", Note);

function podOf(id: string): PodName {
  const [namespace = "", name = ""] = id.split("/");
  return { namespace, name };
}

export async function kubernetesAccess(): Promise<Access> {
  const cluster = await connect();
  const existing = async (id: string): Promise<V1Pod> => {
    const pod = await cluster.read(podOf(id));
    if (!pod) throw sandboxLost(`there is no pod ${id}`);
    return pod;
  };
  return {
    async list() {
      const used = namespacesUsed().all();
      const here = used.filter(({ server }) => server === cluster.server);
      return (await Promise.all(here.map(({ namespace }) => cluster.list(namespace)))).flat();
    },
    state: async (id) => ((await cluster.read(podOf(id)))?.status?.phase === "Running" ? "alive" : "expired"),
    wake: () => Promise.resolve(),
    async attach(id, argv, { terminal }) {
      const { [ANNOTATION.user]: user = "", [ANNOTATION.workdir]: workdir = "/" } =
        (await existing(id)).metadata?.annotations ?? {};
      const command = ["/bin/sh", "-c", asUser(user, workdir), "sh", ...argv];
      const { stdin, stdout, stderr } = process;
      if (terminal) stdin.setRawMode(true);
      try {
        const streams = { stdin, stdout, stderr: terminal ? null : stderr, terminal };
        return exitCodeOf(await (await cluster.exec(podOf(id), command, streams)).ended);
      } finally {
        if (terminal) stdin.setRawMode(false);
        stdin.destroy();
      }
    },
    suspend: async (id) => keptStateOf(await existing(id)),
    async destroy(id) {
      if (await cluster.read(podOf(id))) await cluster.delete(podOf(id));
    },
  };
}

function exitCodeOf(status: V1Status | undefined): number {
  if (status?.status === "Success") return 0;
  const code = status?.details?.causes?.find(({ reason }) => reason === "ExitCode")?.message;
  if (code === undefined) throw sandboxLost(status?.message ?? "the connection broke before the command ended");
  return Number(code);
}
