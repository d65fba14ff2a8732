import type { Feedback } from "../../core/feedback.ts";
import type { JsonValue } from "../../core/json.ts";
import type { Sandbox } from "../sandbox.ts";
import type { SandboxRuntime } from "../spec.ts";

export interface LocalSandboxOptions {
  /** `auto`, the default, uses bubblewrap where it works. With `none`, commands can do all that you can. */
  isolation?: "auto" | "bubblewrap" | "none";
  /** Variables for every command. Of the host's own, only `PATH` is passed on. */
  env?: Record<string, string | undefined>;
}

export interface DockerSandboxOptions {
  /** Pulled if the engine lacks it. It needs a POSIX shell with coreutils or busybox. Default: `node:24-slim` with git and curl. */
  image?: string;
  /** Chooses the default image. */
  runtime?: SandboxRuntime;
  /** Built in place of `image`, with its folder as the context. Relative to the project. */
  dockerfile?: string;
  /** For the `ARG` lines of `dockerfile`. */
  buildArgs?: Record<string, string>;
  /** A Compose file, from the project's root. Each attempt gets its own copy of all its services. */
  compose?: string;
  /** The Compose service in which the agent works. Default: `main`. */
  service?: string;
  /** Lets a Compose file have the host: privileges, its socket, its network, or files outside the task. */
  allowHostAccess?: boolean;
  /** Such as `linux/amd64`. Default: `DOCKER_DEFAULT_PLATFORM`, or the engine's own. */
  platform?: string;
  cpus?: number;
  memoryMb?: number;
  /** `allow` lists all that the sandbox can reach, as in `["api.anthropic.com", "*.pypi.org", "10.1.0.0/16"]`. */
  network?: "none" | "default" | { allow: string[] };
  /** Variables for every command, over the image's own. */
  env?: Record<string, string | undefined>;
}

export interface E2BSandboxOptions {
  /** It decides the image, the processors and the memory. Default: `base`. */
  template?: string;
  /** The Node that the template must have. */
  runtime?: SandboxRuntime;
  network?: "none" | "default";
  /** Variables for every command. */
  env?: Record<string, string | undefined>;
}

export interface VercelSandboxOptions {
  /** Default: Vercel's own, which has Node 24. */
  image?: string;
  /** Starts from this snapshot in place of an image. */
  snapshotId?: string;
  /** The Node that the image or snapshot must have. */
  runtime?: SandboxRuntime;
  /** Each processor comes with 2048 MB, so the larger of the two demands decides. */
  cpus?: number;
  memoryMb?: number;
  network?: "none" | "default";
  /** Variables for every command. */
  env?: Record<string, string | undefined>;
}

export interface DeltaSandboxOptions {
  /** One of `delta-cli sandbox images`. */
  image?: string;
  cpus?: number;
  memoryMb?: number;
  gpus?: number;
  gpuMemoryMb?: number;
  /** Needs the 1.1 line of delta-cli. */
  gpuType?: string;
  /** One of `delta-cli sandbox providers`. */
  backend?: string;
  /** Variables for every command. */
  env?: Record<string, string | undefined>;
}

export interface KubernetesSandboxOptions {
  /** It needs a POSIX shell with coreutils or busybox. Default: `node:24-slim`. */
  image?: string;
  /** Default: that of the current context. */
  namespace?: string;
  /** Each of these three is both requested and the limit. */
  cpus?: number;
  memoryMb?: number;
  gpus?: number;
  imagePullPolicy?: "Always" | "IfNotPresent" | "Never";
  /** The names of secrets in the namespace. */
  imagePullSecrets?: string[];
  nodeSelector?: Record<string, string>;
  runtimeClassName?: string;
  /** Runs the whole pod as this uid, as the `restricted` security standard demands. `root: true` is then refused. */
  runAsUser?: number;
  /** Variables for every command. They are not in the pod's definition. */
  env?: Record<string, string | undefined>;
}

/** What is used of a custom provider's sandbox. A whole `Sandbox` will do. */
export type CustomSandbox = Pick<Sandbox, "workdir" | "sandboxId" | "runCommand" | "uploadFile" | "stop"> &
  Partial<Sandbox>;

export interface CustomSandboxOptions {
  name: string;
  /** `timeout` is how long the attempt may take, in milliseconds. */
  create(options: { timeout?: number; runtime?: SandboxRuntime; feedback: Feedback }): Promise<CustomSandbox>;
  /** How many attempts run side by side unless the user says. Default: 5. */
  recommendedConcurrency?: number;
  /** Stored with the results, so it must hold no secret. When it changes, attempts run again. */
  publicConfig?(): Record<string, JsonValue>;
}
