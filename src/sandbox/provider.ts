import type { Feedback } from "../core/feedback.ts";
import type { JsonValue } from "../core/json.ts";
import type { ServiceLog } from "../core/result.ts";

export interface ExecRequest {
  argv: readonly string[];
  /** Absolute. Default: the workdir. */
  cwd?: string;
  env?: Readonly<Record<string, string>>;
  stdin?: Uint8Array;
  /** Default: the sandbox's own user. */
  user?: string;
  /** Kills the whole process tree; then `exec` rejects with the signal's reason. */
  signal?: AbortSignal;
  /**
   * Stdout is bytes that must arrive exactly, and may arrive late; the command leaves no child behind.
   * Without this it is text, and wanted as it comes.
   */
  binary?: boolean;
  onStdout?(chunk: Uint8Array): void;
  onStderr?(chunk: Uint8Array): void;
}

export interface FileEntry {
  /** Absolute. Missing folders are made. */
  path: string;
  kind: "file" | "link" | "folder";
  mode: number;
  /** A file's content, or a link's target. */
  bytes: Uint8Array;
}

/** What `--keep-sandbox` leaves behind. */
export interface KeptState {
  state: "alive" | "dormant";
  expiresAt?: string;
}

/** One running sandbox, as a provider offers it. Every method rejects with a `sandbox-lost` fault once it is gone. */
export interface Instance {
  readonly id: string;
  readonly workdir: string;
  readonly otlpHost: string | null;
  /** There is no root to become: `exec` refuses any `user` but the sandbox's own. */
  readonly singleUser?: boolean;
  /** Resolves to the exit code when the command itself ends, though a child may still hold its output. */
  exec(request: ExecRequest): Promise<number>;
  /** Undefined when there is no such file. */
  read(path: string): Promise<Uint8Array | undefined>;
  write(entries: readonly FileEntry[]): Promise<void>;
  destroy(): Promise<void>;
  /** Not for providers: lets a view of a sandbox restate why a script could not read the workspace. */
  guardListing?<Value>(listing: Promise<Value>): Promise<Value>;
  /** Resolves with the reason if the sandbox dies by itself, where the provider can tell. It never rejects. */
  readonly lost?: Promise<Error>;
  /** Lets the sandbox outlive this process, suspended where the provider can. */
  keep?(): Promise<KeptState>;
  /** Saves the files under a key that `CreateRequest.snapshot` can name. */
  snapshot?(key: string): Promise<void>;
  /** The side services, by name. They end with this sandbox. */
  readonly services?: ReadonlyMap<string, Instance>;
  /** How the side services stand now. */
  serviceLogs?(): Promise<ServiceLog[]>;
  /** Replaces the eval's allow-list, in a sandbox that started with one. Open connections are closed. */
  allowOnly?(hosts: readonly string[]): Promise<void>;
}

/** What an eval asks of its sandbox, over what the experiment's spec says. */
export interface Environment {
  image?: string;
  /** Absolute paths on the host. */
  dockerfile?: { path: string; context: string; args?: Record<string, string> };
  /** A Compose file, from the project's root. */
  compose?: string;
  /** The Compose service in which the agent works. Default: `main`. */
  service?: string;
  /** Such as `linux/amd64`. */
  platform?: string;
  workdir?: string;
  user?: string;
  cpus?: number;
  memoryMb?: number;
  gpus?: number;
  network?: "none" | "default" | { allow: string[] };
  env?: Record<string, string>;
}

export interface CreateRequest {
  /** Unique to one sandbox, and the same when its creation is retried, so that an unclear failure never leaves two. */
  token: string;
  /** Names the run that owns the sandbox; it becomes a label. */
  owner: string;
  /** How long the attempt may take. The sandbox ends itself some time after that. */
  timeoutMs: number;
  environment?: Environment;
  snapshot?: string;
  /** It only runs slow setup for a snapshot, so it has no side services and no allow-list. */
  isForSnapshot?: boolean;
  /** Called for each request that an allow-list refuses. */
  onRefused?(host: string, port: number): void;
  /** `keep` may be called later. */
  keepable?: boolean;
  signal: AbortSignal;
  feedback: Feedback;
}

export interface Needs {
  /** The agent acts without asking permission. */
  unattended: boolean;
  keep: boolean;
}

export interface ListedSandbox {
  id: string;
  owner: string;
  state: "alive" | "dormant";
  /** Marked on the sandbox itself, so that another project's `prune` spares it too. */
  kept?: boolean;
}

export interface Snapshots {
  has(key: string): Promise<boolean>;
  list(): Promise<string[]>;
  remove(key: string): Promise<void>;
}

export interface Provider {
  readonly name: string;
  /** How many attempts run side by side unless the user says. */
  readonly concurrency: number;
  /** How many sandboxes are created at once. */
  readonly createConcurrency: number;
  /** Stored in snapshots, so it holds no secret. */
  publicConfig(): Record<string, JsonValue>;
  /** All that decides what a fresh sandbox holds. It enters fingerprints, and must not need the service. */
  identity(environment?: Environment): Promise<JsonValue>;
  /**
   * What the image's name stands for now. Undefined for an image that is built from a Dockerfile or is absent, and when
   * the service does not answer. It never pulls, and never rejects.
   */
  imageDigest?(environment?: Environment): Promise<string | undefined>;
  /** Throws a `UsageError` when no sandbox could be made. Resolves to warnings, which are shown once. */
  preflight(needs: Needs): Promise<string[]>;
  /** The keys of an environment that this provider cannot honour. */
  unsupported(environment: Environment): string[] | Promise<string[]>;
  /** Why it will not run an environment that it understands, such as a Compose file that asks for the host. */
  refusals?(environment: Environment): Promise<string[]>;
  /** Rejects with a `Fault`, `retryable` for a rate limit or a transient fault. After a rejection no sandbox is left. */
  create(request: CreateRequest): Promise<Instance>;
  /** Our sandboxes, whichever run owns them. */
  list(): Promise<ListedSandbox[]>;
  readonly snapshots?: Snapshots;
}

/** Reaches a provider's sandboxes by id, with no spec, so the `sandbox` commands load no project code. */
export interface Access {
  list(): Promise<ListedSandbox[]>;
  /** `expired` when the provider no longer has it. */
  state(id: string): Promise<"alive" | "dormant" | "expired">;
  wake(id: string): Promise<void>;
  /** Runs a program on this process's stdio, as the agent's user in its workdir. Resolves to its exit code. */
  attach(id: string, argv: readonly string[], options: { terminal: boolean }): Promise<number>;
  suspend(id: string): Promise<KeptState>;
  /** Succeeds if the sandbox is already gone. */
  destroy(id: string): Promise<void>;
  /** `remove` rejects while a sandbox depends on the snapshot. */
  readonly snapshots?: Pick<Snapshots, "list" | "remove">;
}
