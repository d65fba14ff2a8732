import { Fault, messageOf } from "../../core/errors.ts";
import { asOnlyUser } from "../command.ts";
import { createFailed } from "../faults.ts";
import { filesThrough } from "../files.ts";
import type { CreateRequest, Instance, KeptState } from "../provider.ts";
import { succeeded } from "../script.ts";
import type { SandboxRuntime } from "../spec.ts";
import { type Remote, RemoteShell } from "./shell.ts";

/** As in a container, `npm install --global` needs no root. */
export const OWN_NPM_PREFIX = `[ "$(id -u)" = 0 ] || [ -n "$npm_config_prefix$NPM_CONFIG_PREFIX" ] ||
  export npm_config_prefix="$HOME/.npm-global" PATH="$PATH:$HOME/.npm-global/bin"`;

/** A sandbox that a cloud service has just made. */
export interface CloudSandbox extends Remote {
  id: string;
  singleUser?: boolean;
  /** Succeeds if the sandbox is already gone. */
  destroy(): Promise<void>;
  keep(): Promise<KeptState>;
  snapshot?(key: string): Promise<void>;
}

export interface CloudSettings {
  env: Record<string, string>;
  /** These services choose Node by image, so the option can only be checked. */
  runtime?: SandboxRuntime;
}

/** Makes the workdir. If that fails, or the attempt has been abandoned meanwhile, the sandbox is destroyed. */
export async function cloudInstance(
  cloud: CloudSandbox,
  { env, runtime }: CloudSettings,
  { signal }: CreateRequest,
): Promise<Instance> {
  const shell = new RemoteShell(cloud, env);
  let destroying: Promise<void> | undefined;
  const destroy = (): Promise<void> => {
    shell.close();
    return (destroying ??= cloud.destroy());
  };
  try {
    const { isRoot, node } = await setUp(shell, cloud.workdir, signal);
    if (runtime && runtime !== `node${node}`) throw wrongRuntime(runtime, node);
    const { id, workdir, singleUser, keep, snapshot } = cloud;
    const executor = { exec: singleUser ? asOnlyUser(shell.exec, isRoot) : shell.exec, singleUser };
    const tidySnapshot = snapshot && ((key: string) => shell.tidy().then(() => snapshot(key)));
    return {
      id,
      workdir,
      otlpHost: null,
      ...executor,
      ...filesThrough(executor),
      destroy,
      keep,
      snapshot: tidySnapshot,
    };
  } catch (error) {
    // Should this fail too, the sandbox expires, and `sandbox prune` finds it before that.
    await destroy().catch(() => {});
    signal.throwIfAborted();
    if (error instanceof Fault && error.fatal) throw error;
    throw createFailed(`the new sandbox ${cloud.id} does not work: ${messageOf(error)}`, { cause: error });
  }
}

async function setUp(
  shell: RemoteShell,
  workdir: string,
  signal: AbortSignal,
): Promise<{ isRoot: boolean; node: string | undefined }> {
  const [stdout, stderr]: [Uint8Array[], Uint8Array[]] = [[], []];
  const exitCode = await shell.exec({
    argv: ["/bin/sh", "-c", `mkdir -p "$1" && id -u && { node --version || :; }`, "sh", workdir],
    cwd: "/",
    binary: true,
    signal,
    onStdout: (chunk) => void stdout.push(chunk),
    onStderr: (chunk) => void stderr.push(chunk),
  });
  const outcome = { exitCode, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr).toString() };
  const facts = succeeded(outcome, `make ${workdir}`).toString();
  return { isRoot: facts.startsWith("0\n"), node: /^v(\d+)/m.exec(facts)?.[1] };
}

function wrongRuntime(runtime: SandboxRuntime, node: string | undefined): Fault {
  const found = node ? `Node ${node}` : "no Node";
  const remedy = "Choose an image or template that has it, or leave `runtime` out.";
  return createFailed(`runtime is "${runtime}", but the sandbox has ${found}. ${remedy}`, { fatal: true });
}
