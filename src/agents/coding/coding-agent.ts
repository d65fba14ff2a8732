import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import { definedValues } from "../../core/collections.ts";
import type { Feedback } from "../../core/feedback.ts";
import { registerSecret, registerSecretsIn } from "../../core/redact.ts";
import type { Turn, TurnInput } from "../../core/turn.ts";
import { jsonOf } from "../../core/wire.ts";
import { Recording } from "../../o11y/transcripts/recording.ts";
import type { Failure, Transcript } from "../../o11y/transcripts/transcript.ts";
import type { CommandResult, Sandbox } from "../../sandbox/sandbox.ts";
import { ALL_EQUIPMENT, defineSandboxAgent, type Agent, type AgentContext } from "../agent.ts";
import { hostPath, identified, withHostPaths } from "../identity.ts";
import { registerSecretsOf, serversOf, withoutSecrets, writeAgentSetup, type AgentSetupManifest } from "../manifest.ts";
import { isLasting, reportLive, throwUnlessAgentToBlame, turnOf } from "../outcome.ts";
import { noteOwnOutput } from "../own-output.ts";
import { installSkills, installTaskSkills, locateSkill } from "../skills.ts";
import { outputTail, writeFile } from "../workspace.ts";
import type { CodingAgentConfig, CodingCli } from "./cli.ts";
import { credentialsFor, describingCredentials, serviceOf, type Credentials } from "./credentials.ts";
import { cliScript, ensureCli } from "./install.ts";
import { checkServers, refuseServersBeyond, stillStartingFault } from "./mcp.ts";
import { formatOf, overlay, readSettings } from "./settings.ts";

const MAX_STDERR_LINE = 65_536;

/** The driver script is passed in this variable, so that the timing tree shows the command and not the script. */
const DRIVER = "NICEEVAL_DRIVER";

const NO_TRACE = {
  code: "trace-unavailable",
  level: "warning",
  message:
    "there will be no trace: the sandbox cannot reach this machine, and has no Node to collect spans. Use an image with Node, or give the agent `tracing: false`.",
} as const;

export function codingAgent(cli: CodingCli, config: CodingAgentConfig): Agent {
  const version = config.version ?? cli.release.version;
  const isTraced = cli.tracing !== undefined && config.tracing !== false;
  registerSecret(config.apiKey);
  registerSecretsIn(config.env ?? {});
  registerSecretsOf(config.mcpServers);
  refuseServersBeyond(cli, config);
  const agent = defineSandboxAgent({
    name: cli.name,
    version,
    ...(cli.model && { model: cli.model }),
    coverage: cli.coverage,
    unattended: true,
    accepts: cli.accepts ?? ALL_EQUIPMENT,
    ...(isTraced && { tracing: cli.tracing, spanMapper: cli.spanMapper }),
    async preflight({ model }) {
      credentialsOf(cli, config, model);
      for (const skill of config.skills ?? []) if (skill.kind === "local") locateSkill(skill);
      if (cli.settings && config.configFile) await readSettings(cli.name, cli.settings, config.configFile);
    },
    async install(sandbox, ctx) {
      await ensureInstalled(sandbox, ctx, cli, config);
    },
    async setup(sandbox, ctx) {
      const manifest = await setUp(sandbox, ctx, cli, config);
      ctx.recordSetup(jsonOf(manifest));
      if (isTraced && !ctx.telemetry) ctx.diagnostic(NO_TRACE);
      // A task's tests may list its workdir, and know nothing of our files.
      if (!ctx.task) await writeAgentSetup(sandbox, manifest);
    },
    send: (input, ctx) => runTurn(input, ctx, cli, config),
  });
  describingCredentials(agent, (model) => credentialsOf(cli, config, model).description);
  return identified(agent, () => {
    const { baseUrl, service } = serviceOf(cli.signIns(undefined), config);
    const [skills, configFile] = [withHostPaths(config.skills), hostPath(config.configFile)];
    return { options: { ...config, auth: undefined, baseUrl, service, skills, configFile }, address: baseUrl };
  });
}

/** Read on use, so that an experiment that is not selected needs no key. */
function credentialsOf(cli: CodingCli, config: CodingAgentConfig, model: string | undefined): Credentials {
  cli.checkModel?.(model);
  return credentialsFor(cli.name, cli.signIns(model), config);
}

/** Resolves to the version that runs. */
function ensureInstalled(
  sandbox: Sandbox,
  feedback: Feedback,
  cli: CodingCli,
  config: CodingAgentConfig,
): Promise<string> {
  return cli.install?.(sandbox, feedback) ?? ensureCli(sandbox, cli, config.version, feedback);
}

async function setUp(
  sandbox: Sandbox,
  ctx: AgentContext,
  cli: CodingCli,
  config: CodingAgentConfig,
): Promise<AgentSetupManifest> {
  const requestedVersion = config.version ?? cli.release.version;
  const version = await ensureInstalled(sandbox, ctx, cli, config);
  const nativeConfigFile = await writeSettings(sandbox, ctx, cli, config);
  await installTaskSkills(sandbox, ctx.task?.skillsDir, cli.skillsDir);
  return {
    cli: { command: cli.command, requestedVersion, version },
    skills: await installSkills(sandbox, config.skills ?? [], { dir: cli.skillsDir }),
    nativePlugins: await cli.extend?.(sandbox, ctx),
    mcpServers: withoutSecrets(serversOf(config, ctx)),
    nativeConfigFile,
    pythonPlugins: cli.pythonPlugins,
  };
}

/** Writes the CLI's settings. Returns the manifest's entry for the user's own settings file, if there is one. */
async function writeSettings(
  sandbox: Sandbox,
  ctx: AgentContext,
  cli: CodingCli,
  config: CodingAgentConfig,
): Promise<AgentSetupManifest["nativeConfigFile"]> {
  const { name: agent, settings } = cli;
  if (!settings) return undefined;
  const path = config.configFile;
  const own = path ? { path, ...(await readSettings(agent, settings, path)) } : undefined;
  const values = overlay(settings.defaults(ctx, credentialsOf(cli, config, ctx.model)), own?.values);
  await writeFile(sandbox, settings.path, (await formatOf(settings)).stringify(values));
  return own && { agent, path: own.path, sha256: own.sha256 };
}

async function runTurn(input: TurnInput, ctx: AgentContext, cli: CodingCli, config: CodingAgentConfig): Promise<Turn> {
  const { args, env, ownEnv, driver, transcript, readLog } = await cli.invoke(
    ctx,
    credentialsOf(cli, config, ctx.model),
  );
  const servers = serversOf(config, ctx).map(({ name }) => name);
  const giveUp = new AbortController();
  let lastingFailure: Failure | undefined;
  let reading: Promise<void> | undefined;
  const watch = (): void => {
    const { retry, stuck, failedServers } = transcript;
    if (retry) ctx.progress({ message: `retrying the model request: ${retry.message}` });
    // Left alone, Claude Code tries a bad key for three minutes.
    lastingFailure ??= retry && retry.attempt > 1 && isLasting(retry) ? retry : stuck;
    // A log that cannot be read now is read again at the end.
    reading ??= readLog?.()?.then(watch, () => {});
    if (lastingFailure || servers.some((name) => failedServers.has(name))) giveUp.abort();
  };
  const recording = new Recording(transcript, (events) => {
    ctx.session.capture(transcript.sessionId);
    reportLive(ctx, events, transcript.usage);
    watch();
  });
  let result: CommandResult | undefined;
  try {
    result = await ctx.sandbox.runShell(scriptFor(cli.command, args, driver), {
      env: { ...env, ...ctx.telemetry?.env, ...definedValues(config.env), ...ownEnv, [DRIVER]: driver },
      stdin: await promptFor(input, ctx.sandbox),
      signal: AbortSignal.any([ctx.signal, giveUp.signal]),
      onStdout(chunk) {
        noteOwnOutput(ctx, chunk);
        recording.write(chunk);
      },
      onStderr: inWholeLines((lines) => {
        transcript.noteStderr(lines);
        watch();
      }),
    });
  } catch (error) {
    // The agent is not blamed for a timeout while the model service was failing, or an MCP server was starting.
    if (transcript.retry && ctx.signal.aborted) throwUnlessAgentToBlame(cli.name, transcript.retry);
    if (ctx.signal.aborted && recording.frames === 0 && servers.length > 0) throw stillStartingFault(cli.name, servers);
    if (error !== giveUp.signal.reason) throw error;
  } finally {
    recording.end(result);
    await reading;
  }
  if (result) await readLog?.();
  checkServers(cli.name, transcript.failedServers, servers, ctx);
  // What a CLI says as it is stopped, such as that it was cancelled, is not the cause.
  if (lastingFailure && !result) throwUnlessAgentToBlame(cli.name, lastingFailure);
  return turnOf(
    cli.name,
    transcript,
    recording.events,
    result ? crashOf(cli, transcript, recording, result) : lastingFailure,
  );
}

function scriptFor(command: string, args: string[], driver: string | undefined): string {
  if (!driver) return cliScript(command, args);
  return cliScript("sh", ["-c", `eval "unset ${DRIVER}; $${DRIVER}"`, "sh", command, ...args]);
}

/** A chunk may end within a line. Of a very long line, only the start is kept. */
function inWholeLines(onLines: (lines: string) => void): (chunk: string) => void {
  let begun = "";
  return (chunk) => {
    const end = chunk.lastIndexOf("\n") + 1;
    if (end > 0) onLines(begun + chunk.slice(0, end));
    begun = ((end > 0 ? "" : begun) + chunk.slice(end)).slice(0, MAX_STDERR_LINE);
  };
}

function crashOf(
  cli: CodingCli,
  transcript: Transcript,
  recording: Recording,
  result: CommandResult,
): Failure | undefined {
  if (result.exitCode === 0 && transcript.ended) return undefined;
  const stderr = outputTail({ stderr: result.stderr, stdout: recording.frames === 0 ? result.stdout : "" });
  const how = `${cli.command} exited with code ${result.exitCode}${transcript.ended ? "" : " before it finished the turn"}`;
  return { by: recording.frames === 0 ? "startup" : "agent", message: stderr ? `${how}: ${stderr}` : how };
}

/** Stdin takes only text, so attached files are put in the sandbox and named. */
async function promptFor({ text, files = [] }: TurnInput, sandbox: Sandbox): Promise<string> {
  if (files.length === 0) return text;
  const uploads = files.map(({ filename, mimeType, dataBase64 }) => ({
    path: `__niceeval__/attachments/${randomUUID().slice(0, 8)}-${basename(filename ?? mimeType.replace("/", "."))}`,
    content: Buffer.from(dataBase64, "base64"),
  }));
  await sandbox.uploadFiles(uploads);
  return `${text}\n\nAttached files:\n${uploads.map(({ path }) => `- ${sandbox.workdir}/${path}`).join("\n")}`;
}
