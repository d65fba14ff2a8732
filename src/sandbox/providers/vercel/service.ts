import { Writable } from "node:stream";
import type { Sandbox, Snapshot } from "@vercel/sandbox";
import { isTransientStatus } from "../../../core/transient.ts";
import { NotSuspended, sandboxLost } from "../../faults.ts";
import type { Access, KeptState, ListedSandbox, Snapshots } from "../../provider.ts";
import { OWN_NPM_PREFIX } from "../../remote/instance.ts";
import type { Remote } from "../../remote/shell.ts";
import { visit } from "../../remote/visit.ts";
import { importPeer, requireVariable, snapshotName } from "../cloud.ts";

type Sdk = typeof import("@vercel/sandbox");

interface Account {
  token: string;
  teamId: string;
  projectId: string;
  fetch?: typeof fetch;
}

/** `role` is "attempt", "kept", or "snapshot" for the stopped sandbox that gives a snapshot its name. */
export const TAG = {
  tool: "tool",
  owner: "niceeval-owner",
  role: "niceeval-role",
  snapshot: "niceeval-snapshot",
} as const;

/** The default image starts in its HOME, /vercel. An agent's settings and keys go there, and must stay out of the workspace. */
const HOME_FOLDER = /^\/(vercel|root|home\/[^/]+)$/;

const REQUEST_LIMIT_MS = 120_000;
const UPLOAD_LIMIT_MS = 10 * 60_000;

/** The SDK sets no time limit of its own. */
export const timeLimit = (): { signal: AbortSignal } => ({ signal: AbortSignal.timeout(REQUEST_LIMIT_MS) });

/** Every call gets all three credentials. With none, the SDK would open a browser to log in. */
export async function connect(): Promise<VercelService> {
  const remedy = "Set VERCEL_API_TOKEN, VERCEL_TEAM_ID and VERCEL_PROJECT_ID, from Vercel's dashboard.";
  const origin = process.env.NICEEVAL_VERCEL_API_URL;
  const account: Account = {
    token: requireVariable(["VERCEL_API_TOKEN", "VERCEL_TOKEN"], remedy),
    teamId: requireVariable(["VERCEL_TEAM_ID"], remedy),
    projectId: requireVariable(["VERCEL_PROJECT_ID"], remedy),
    fetch: origin ? (url, options) => fetch(atOrigin(origin, url), options) : undefined,
  };
  return new VercelService(await importPeer("@vercel/sandbox", () => import("@vercel/sandbox")), account);
}

function atOrigin(origin: string, target: string | URL | Request): URL {
  const { pathname, search } = new URL(target instanceof Request ? target.url : target);
  return new URL(pathname + search, origin);
}

/** The SDK tries every call but a command three times, so nothing here is repeated. */
export class VercelService implements Access {
  readonly sdk: Sdk;
  readonly account: Account;

  constructor(sdk: Sdk, account: Account) {
    this.sdk = sdk;
    this.account = account;
  }

  statusOf(error: unknown): number | undefined {
    return error instanceof this.sdk.APIError ? error.response.status : undefined;
  }

  /** Commands go through the session, because the sandbox's own methods would start a new machine after an expiry. */
  remoteOf(sandbox: Sandbox): Remote {
    const session = sandbox.currentSession();
    return {
      workdir: HOME_FOLDER.test(sandbox.cwd) ? `${sandbox.cwd}/sandbox` : sandbox.cwd,
      prelude: OWN_NPM_PREFIX,
      logsScripts: true,
      async run(script, { root, signal, onStdout }) {
        const stdout = new Writable({
          decodeStrings: false,
          write(text: string, _encoding, next) {
            onStdout(text);
            next();
          },
        });
        await session.runCommand({ cmd: "/bin/sh", args: ["-c", script], cwd: "/", sudo: root, stdout, signal });
      },
      upload: (path, content) =>
        session.writeFiles([{ path, content, mode: 0o600 }], { signal: AbortSignal.timeout(UPLOAD_LIMIT_MS) }),
      isFinal: (error) => !isTransientStatus(this.statusOf(error)),
    };
  }

  /** A name may come from a record on disk, so only a sandbox with our tag counts. */
  async get(name: string, resume = false): Promise<Sandbox | undefined> {
    const sandbox = await this.#unlessMissing(this.sdk.Sandbox.get({ ...this.account, ...timeLimit(), name, resume }));
    return sandbox?.tags?.[TAG.tool] === "niceeval" ? sandbox : undefined;
  }

  async list(): Promise<ListedSandbox[]> {
    return (await this.#tagged(TAG.tool, "niceeval")).flatMap(({ name, status, tags = {} }): ListedSandbox[] => {
      const [owner = "", role] = [tags[TAG.owner], tags[TAG.role]];
      const state = status === "running" ? "alive" : "dormant";
      return role === "snapshot" ? [] : [{ id: name, owner, state, kept: role === "kept" }];
    });
  }

  async state(id: string): Promise<"alive" | "dormant" | "expired"> {
    const sandbox = await this.get(id);
    if (sandbox?.status === "running" || sandbox?.status === "pending") return "alive";
    return sandbox?.persistent ? "dormant" : "expired";
  }

  async wake(id: string): Promise<void> {
    await this.get(id, true);
  }

  async attach(id: string, argv: readonly string[], options: { terminal: boolean }): Promise<number> {
    return visit(this.remoteOf(await this.#existing(id)), argv, options);
  }

  async suspend(id: string): Promise<KeptState> {
    return this.stop(await this.#existing(id));
  }

  /** A persistent sandbox saves its disk as it stops, also when its time runs out. */
  stop(sandbox: Sandbox): Promise<KeptState> {
    return sandbox.stop(timeLimit()).then(
      () => ({ state: "dormant" }),
      (error: unknown) => Promise.reject(new NotSuspended(error, sandbox.expiresAt?.toISOString())),
    );
  }

  async destroy(id: string): Promise<void> {
    const sandbox = await this.get(id);
    if (sandbox) await this.delete(sandbox);
  }

  async delete(sandbox: Sandbox): Promise<void> {
    await this.#unlessMissing(sandbox.delete({ ...timeLimit(), deleteOrphanSnapshots: true }));
  }

  async snapshotOf(key: string): Promise<Snapshot | undefined> {
    for (const { currentSnapshotId: snapshotId } of await this.#tagged(TAG.snapshot, snapshotName(key))) {
      if (!snapshotId) continue;
      const snapshot = await this.#unlessMissing(
        this.sdk.Snapshot.get({ ...this.account, ...timeLimit(), snapshotId }),
      );
      if (snapshot?.status === "created") return snapshot;
    }
    return undefined;
  }

  readonly snapshots: Snapshots = {
    has: async (key) => (await this.snapshotOf(key)) !== undefined,
    list: async () => [
      ...new Set((await this.#tagged(TAG.role, "snapshot")).flatMap(({ tags }) => tags?.[TAG.snapshot] ?? [])),
    ],
    remove: async (key) => {
      for (const { name } of await this.#tagged(TAG.snapshot, snapshotName(key))) await this.destroy(name);
    },
  };

  async #existing(name: string): Promise<Sandbox> {
    const sandbox = await this.get(name);
    if (!sandbox) throw sandboxLost(`Vercel has no sandbox ${name}`);
    return sandbox;
  }

  async #tagged(
    tag: (typeof TAG)[keyof typeof TAG],
    value: string,
  ): Promise<Awaited<ReturnType<Sdk["Sandbox"]["list"]>>["sandboxes"]> {
    const tags: Record<string, string> = { [tag]: value };
    return (await this.sdk.Sandbox.list({ ...this.account, ...timeLimit(), tags })).toArray();
  }

  #unlessMissing<T>(call: Promise<T>): Promise<T | undefined> {
    return call.catch((error: unknown) => (this.statusOf(error) === 404 ? undefined : Promise.reject(error)));
  }
}
