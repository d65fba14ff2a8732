import { Fault, messageOf, UsageError } from "../../core/errors.ts";
import { orAbort } from "../abort.ts";
import { createFailed } from "../faults.ts";
import { filesThrough } from "../files.ts";
import type { CreateRequest, Instance, Provider } from "../provider.ts";
import { type Remote, RemoteShell, RUN_FROM_VARIABLE } from "../remote/shell.ts";
import type { CustomSandbox, CustomSandboxOptions } from "./types.ts";
import { envIdentity, keysBeyond, sandboxEnv } from "./settings.ts";

export function customProvider(options: CustomSandboxOptions): Provider {
  const { name, recommendedConcurrency = 5 } = options;
  const publicConfig: Provider["publicConfig"] = () => options.publicConfig?.() ?? {};
  return {
    name,
    concurrency: recommendedConcurrency,
    createConcurrency: recommendedConcurrency,
    publicConfig,
    identity: async (environment) => ({
      provider: name,
      config: publicConfig(),
      env: envIdentity(undefined, environment),
    }),
    async preflight({ keep }) {
      if (!keep) return [];
      throw new UsageError(
        `--keep-sandbox does not work with the custom provider "${name}"`,
        "The `sandbox` commands load no project code, so they could not reach it. Leave the flag out.",
      );
    },
    unsupported: (environment) => keysBeyond(environment, ["env"]),
    create: (request) => create(options, request),
    list: () => Promise.resolve([]),
  };
}

async function create(options: CustomSandboxOptions, request: CreateRequest): Promise<Instance> {
  const creating = (async () => options.create({ timeout: request.timeoutMs, feedback: request.feedback }))();
  try {
    return adapt(await orAbort(creating, request.signal), sandboxEnv(undefined, request.environment));
  } catch (error) {
    // Creation cannot be cancelled, so a sandbox that arrives late is stopped then.
    void creating.then((sandbox) => sandbox.stop()).catch(() => {});
    request.signal.throwIfAborted();
    if (error instanceof Fault) throw error;
    const retryable = /\b429\b|rate.?limit|too many requests/i.test(messageOf(error));
    throw createFailed(`the provider "${options.name}" could not make a sandbox: ${messageOf(error)}`, {
      retryable,
      cause: error,
    });
  }
}

function adapt(sandbox: CustomSandbox, env: Record<string, string>): Instance {
  if (typeof sandbox?.workdir !== "string") throw new TypeError("`create` must resolve to a sandbox with a `workdir`");
  const shell = new RemoteShell(remoteOf(sandbox), env);
  let stopping: Promise<void> | undefined;
  return {
    id: sandbox.sandboxId,
    workdir: sandbox.workdir,
    otlpHost: sandbox.otlpHost ?? null,
    exec: shell.exec,
    ...filesThrough(shell),
    destroy() {
      shell.close();
      return (stopping ??= sandbox.stop());
    },
  };
}

function remoteOf(sandbox: CustomSandbox): Remote {
  return {
    workdir: sandbox.workdir,
    async run(script, { root, onStdout, isComplete }) {
      const options = { cwd: "/", root, env: { NICEEVAL_SCRIPT: script }, onStdout };
      const { stdout } = await sandbox.runCommand("sh", ["-c", RUN_FROM_VARIABLE], options);
      // A provider need not stream.
      if (!isComplete()) onStdout(stdout);
    },
    upload: (path, bytes) => sandbox.uploadFile(path, bytes),
    isFinal: () => true,
  };
}
