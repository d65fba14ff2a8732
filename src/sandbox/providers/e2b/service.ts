import type { Sandbox, SandboxInfo, SnapshotInfo } from "e2b";
import { withRetries } from "../../../core/retry.ts";
import { isTransientStatus } from "../../../core/transient.ts";
import { NotSuspended } from "../../faults.ts";
import type { Access, KeptState, ListedSandbox, Snapshots } from "../../provider.ts";
import { OWN_NPM_PREFIX } from "../../remote/instance.ts";
import { type Remote, RUN_FROM_VARIABLE } from "../../remote/shell.ts";
import { visit } from "../../remote/visit.ts";
import { quote } from "../../shell.ts";
import { importPeer, isSnapshotName, requireVariable, snapshotName } from "../cloud.ts";

type Sdk = Omit<typeof import("e2b"), "default">;

export const METADATA = {
  tool: "tool",
  owner: "niceeval-owner",
  token: "niceeval-token",
  keepable: "niceeval-keepable",
} as const;

/** Turns off the SDK's retries, which cover only some failures. This provider or the runner retries instead. */
export const NO_SDK_RETRIES = { retries: 0 };

/** What the smallest plan allows. */
export const HOUR_SECONDS = 60 * 60;

const WORKDIR = "/home/user/workspace";
const UPLOAD_LIMIT_MS = 10 * 60_000;

export async function connect(): Promise<E2bService> {
  requireVariable(["E2B_API_KEY"], "Make a key in E2B's dashboard.");
  return new E2bService(await importPeer("e2b", () => import("e2b")));
}

export class E2bService implements Access {
  readonly sdk: Sdk;

  constructor(sdk: Sdk) {
    this.sdk = sdk;
  }

  /** Undefined when the service gave no answer that tells what happened. */
  statusOf(error: unknown): number | undefined {
    const { sdk } = this;
    if (error instanceof sdk.AuthenticationError) return 401;
    if (error instanceof sdk.RateLimitError) return 429;
    if (error instanceof sdk.NotFoundError || error instanceof sdk.SandboxNotRunningError) return 404;
    if (error instanceof sdk.InvalidArgumentError || error instanceof sdk.NotEnoughSpaceError) return 400;
    return error instanceof sdk.SandboxError ? error.statusCode : undefined;
  }

  retried<T>(call: () => Promise<T>): Promise<T> {
    return withRetries(call, { isTransient: (error) => isTransientStatus(this.statusOf(error)) });
  }

  remoteOf(sandbox: Sandbox): Remote {
    return {
      workdir: WORKDIR,
      prelude: OWN_NPM_PREFIX,
      async run(script, { root, signal, onStdout }) {
        const options = { envs: { NICEEVAL_SCRIPT: script }, user: root ? "root" : undefined, cwd: "/", timeoutMs: 0 };
        const command = `exec /bin/sh -c ${quote(RUN_FROM_VARIABLE)}`;
        await sandbox.commands.run(command, { ...options, signal, onStdout, retainOutput: false });
      },
      upload: async (path, bytes) => {
        const data = new Blob([bytes]);
        await this.retried(() => sandbox.files.write(path, data, { requestTimeoutMs: UPLOAD_LIMIT_MS }));
      },
      isFinal: (error) => !isTransientStatus(this.statusOf(error)),
    };
  }

  find(metadata: Record<string, string>): Promise<SandboxInfo[]> {
    return this.#pages(this.sdk.Sandbox.list({ ...NO_SDK_RETRIES, query: { metadata } }));
  }

  /** Metadata cannot change. So any sandbox that might have been kept counts as kept; if it was not, it expires. */
  async list(): Promise<ListedSandbox[]> {
    return (await this.find({ [METADATA.tool]: "niceeval" })).map(({ sandboxId, metadata, state }) => ({
      id: sandboxId,
      owner: metadata[METADATA.owner] ?? "",
      state: state === "paused" ? "dormant" : "alive",
      kept: metadata[METADATA.keepable] === "true",
    }));
  }

  async state(id: string): Promise<"alive" | "dormant" | "expired"> {
    const info = await this.#infoOf(id);
    return !info ? "expired" : info.state === "paused" ? "dormant" : "alive";
  }

  async wake(id: string): Promise<void> {
    await this.reconnect(id, HOUR_SECONDS * 1000);
  }

  reconnect(id: string, timeoutMs: number): Promise<Sandbox> {
    return this.retried(() => this.sdk.Sandbox.connect(id, { ...NO_SDK_RETRIES, timeoutMs }));
  }

  async attach(id: string, argv: readonly string[], options: { terminal: boolean }): Promise<number> {
    return visit(this.remoteOf(await this.reconnect(id, HOUR_SECONDS * 1000)), argv, options);
  }

  async suspend(id: string): Promise<KeptState> {
    try {
      await this.retried(() => this.sdk.Sandbox.pause(id, NO_SDK_RETRIES));
      return { state: "dormant" };
    } catch (error) {
      const info = await this.#infoOf(id);
      if (!info) throw error;
      if (info.state === "paused") return { state: "dormant" };
      throw new NotSuspended(error, info.endAt.toISOString());
    }
  }

  async destroy(id: string): Promise<void> {
    if (await this.#infoOf(id)) await this.kill(id);
  }

  async kill(id: string): Promise<void> {
    await this.retried(() => this.sdk.Sandbox.kill(id, NO_SDK_RETRIES));
  }

  async snapshotOf(key: string): Promise<SnapshotInfo | undefined> {
    return (await this.#pages(this.sdk.Sandbox.listSnapshots({ ...NO_SDK_RETRIES, name: snapshotName(key) })))[0];
  }

  readonly snapshots: Snapshots = {
    has: async (key) => (await this.snapshotOf(key)) !== undefined,
    list: async () => {
      const names = (await this.#pages(this.sdk.Sandbox.listSnapshots(NO_SDK_RETRIES))).flatMap(
        (snapshot) => snapshot.names,
      );
      // A full name is `<project>/<name>:<tag>`.
      return [...new Set(names.map((name) => name.replace(/^.*\/|:.*$/g, "")).filter(isSnapshotName))];
    },
    remove: async (key) => {
      const snapshot = await this.snapshotOf(key);
      if (snapshot) await this.retried(() => this.sdk.Sandbox.deleteSnapshot(snapshot.snapshotId, NO_SDK_RETRIES));
    },
  };

  /** An id may come from a record on disk, so only a sandbox with our metadata counts. */
  async #infoOf(id: string): Promise<SandboxInfo | undefined> {
    const info = await this.retried(() => this.sdk.Sandbox.getInfo(id, NO_SDK_RETRIES)).catch((error: unknown) =>
      this.statusOf(error) === 404 ? undefined : Promise.reject(error),
    );
    return info?.metadata[METADATA.owner] ? info : undefined;
  }

  async #pages<Item>(pages: { hasNext: boolean; nextItems(): Promise<Item[]> }): Promise<Item[]> {
    const items: Item[] = [];
    while (pages.hasNext) items.push(...(await this.retried(() => pages.nextItems())));
    return items;
  }
}
