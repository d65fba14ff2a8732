import { Fault, messageOf, UsageError } from "../../core/errors.ts";
import { orAbort } from "../abort.ts";
import { createFailed, sandboxLost, unsupported } from "../faults.ts";
import { filesThrough } from "../files.ts";
import type { CreateRequest, ExecRequest, Instance, Provider } from "../provider.ts";
import { textExec } from "../text-exec.ts";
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
    unsupported: (environment) =>
      keysBeyond(environment, environment.network === "default" ? ["env", "network"] : ["env"]),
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
  const stopped = new AbortController();
  let stopping: Promise<void> | undefined;
  const exec = async (request: ExecRequest): Promise<number> => {
    stopped.signal.throwIfAborted();
    request.signal?.throwIfAborted();
    if (request.user !== undefined && request.user !== "root") {
      throw unsupported(`a custom provider cannot run a command as ${request.user}`);
    }
    return orAbort(execThrough(sandbox, { ...request, env: { ...env, ...request.env } }), stopped.signal);
  };
  return {
    id: sandbox.sandboxId,
    workdir: sandbox.workdir,
    otlpHost: sandbox.otlpHost ?? null,
    exec,
    ...filesThrough({ exec }),
    destroy() {
      stopped.abort(sandboxLost("it was stopped"));
      return (stopping ??= sandbox.stop());
    },
  };
}

async function execThrough(sandbox: CustomSandbox, request: ExecRequest): Promise<number> {
  const { stdinPath, script, killScript } = textExec(request, sandbox.workdir);
  const as = { cwd: "/", root: request.user === "root" };
  const streamed = { onStdout: 0, onStderr: 0 };
  const forward = (stream: keyof typeof streamed) => (text: string) => {
    streamed[stream] += text.length;
    if (text) request[stream]?.(Buffer.from(text));
  };
  const listeners = { onStdout: request.binary ? undefined : forward("onStdout"), onStderr: forward("onStderr") };
  try {
    if (request.stdin?.length) await sandbox.uploadFile(stdinPath, Buffer.from(request.stdin));
    request.signal?.throwIfAborted();
    const running = sandbox.runCommand("sh", ["-c", script], { ...as, env: { ...request.env }, ...listeners });
    const { exitCode, stdout, stderr } = await orAbort(running, request.signal).catch(async (error: unknown) => {
      if (request.signal?.aborted) await sandbox.runCommand("sh", ["-c", killScript], as);
      throw error;
    });
    if (!Number.isInteger(exitCode)) throw new Error("its runCommand gave no exit code");
    // A provider need not stream.
    if (request.binary) request.onStdout?.(Buffer.from(stdout, "base64"));
    else forward("onStdout")(stdout.slice(streamed.onStdout));
    forward("onStderr")(stderr.slice(streamed.onStderr));
    return exitCode;
  } catch (error) {
    request.signal?.throwIfAborted();
    throw sandboxLost(messageOf(error));
  }
}
