import * as acp from "@agentclientprotocol/sdk";
import { definedValues } from "../../core/collections.ts";
import { Fault, messageOf } from "../../core/errors.ts";
import { registerSecretsIn } from "../../core/redact.ts";
import type { Turn, TurnInput } from "../../core/turn.ts";
import { VERSION } from "../../core/version.ts";
import { AcpTranscript } from "../../o11y/transcripts/acp.ts";
import { Recording } from "../../o11y/transcripts/recording.ts";
import { failureIn, type Failure } from "../../o11y/transcripts/transcript.ts";
import type { AgentContext } from "../agent.ts";
import { serversOf, type McpServer, type RemoteMcpServer } from "../manifest.ts";
import { reportLive, turnOf } from "../outcome.ts";
import { outputTail, setupFault } from "../workspace.ts";
import type { AcpAgentOptions } from "./acp-agent.ts";
import { startInteractive, type InteractiveProcess } from "./process.ts";

const AUTH_REQUIRED = -32_000;

interface Session {
  connection: acp.ClientConnection;
  sessionId: string;
}

/** One process of the agent serves the conversation. After a turn that ended it, another loads the session. */
export class AcpConversation {
  readonly #name: string;
  readonly #options: AcpAgentOptions;
  readonly #argv: string[];
  readonly #env: Record<string, string>;
  #stop = new AbortController();
  #process: InteractiveProcess | undefined;
  #session: Session | undefined;
  #onUpdate: ((update: acp.SessionUpdate) => void) | undefined;
  #cost: number | undefined;

  constructor(name: string, options: AcpAgentOptions, ctx: AgentContext) {
    const { command, args = [], env = {} } = options;
    this.#name = name;
    this.#options = options;
    this.#argv = [command, ...(typeof args === "function" ? args(ctx) : args)];
    this.#env = definedValues(typeof env === "function" ? env(ctx) : env);
    registerSecretsIn(this.#env);
  }

  async send(input: TurnInput, ctx: AgentContext): Promise<Turn> {
    const transcript = new AcpTranscript(this.#cost);
    const recording = new Recording(transcript, (events) => reportLive(ctx, events));
    const stop = (): void => this.#stop.abort();
    let failure: Failure | undefined;
    ctx.signal.addEventListener("abort", stop);
    try {
      if (this.#stop.signal.aborted) await this.#reset();
      ctx.signal.throwIfAborted();
      const { connection, sessionId } = (this.#session ??= await this.#open(ctx));
      this.#onUpdate = (update) => {
        recording.add(update, JSON.stringify(update).length);
        if (update.sessionUpdate === "tool_call") ctx.progress({ message: update.title });
      };
      const response = await connection.agent.request("session/prompt", { sessionId, prompt: blocksOf(input) });
      // Updates that came just before the response are still on their way to the handler.
      await new Promise(setImmediate);
      recording.add(response, 0);
    } catch (error) {
      ctx.signal.throwIfAborted();
      if (error instanceof Fault) throw error;
      failure = await this.#failureOf(error, ctx.session.id === undefined ? "startup" : "agent");
    } finally {
      ctx.signal.removeEventListener("abort", stop);
      this.#onUpdate = undefined;
      this.#cost = transcript.sessionCost;
      recording.end();
    }
    return turnOf(this.#name, transcript, recording.events, failure);
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    await Promise.allSettled([this.#process?.exited]);
  }

  async #reset(): Promise<void> {
    await this.stop();
    [this.#stop, this.#session] = [new AbortController(), undefined];
  }

  async #open(ctx: AgentContext): Promise<Session> {
    this.#process = await startInteractive(ctx.sandbox, this.#argv, this.#env, this.#stop.signal);
    const connection = acp
      .client({ name: "niceeval" })
      .onNotification("session/update", ({ params }) => this.#onUpdate?.(params.update))
      .onRequest("session/request_permission", ({ params }) => allow(params.options))
      .connect(acp.ndJsonStream(this.#process.stdin, this.#process.stdout));
    const session = await this.#join(connection, ctx);
    await this.#choose(connection, session, "model", ctx.model);
    await this.#choose(connection, session, "thought_level", ctx.reasoningEffort);
    ctx.session.capture(session.sessionId);
    return { connection, sessionId: session.sessionId };
  }

  async #join({ agent }: acp.ClientConnection, ctx: AgentContext): Promise<acp.NewSessionResponse> {
    const hello: acp.InitializeRequest = {
      protocolVersion: acp.PROTOCOL_VERSION,
      clientInfo: { name: "niceeval", version: VERSION },
    };
    const { agentCapabilities } = await agent.request("initialize", hello);
    const mcpServers = serversOf(this.#options, ctx).map((server) => inProtocol(server, agentCapabilities));
    const place: acp.NewSessionRequest = { cwd: ctx.sandbox.workdir, mcpServers };
    const sessionId = ctx.session.id;
    if (!sessionId) return agent.request("session/new", place);
    if (!agentCapabilities?.loadSession)
      throw new Error(`an earlier turn ended ${this.#argv[0]}, which cannot load a session to go on with it`);
    const earlier: acp.LoadSessionRequest = { ...place, sessionId };
    const loaded = await agent.request("session/load", earlier);
    // The agent replays the session's history. Wait for those updates, so that they do not count for the next turn.
    await new Promise(setImmediate);
    return { ...loaded, sessionId };
  }

  /**
   * Passes the model or the effort to the agent. It throws if it cannot, since the results would be stored under the
   * wrong setting.
   */
  async #choose(
    connection: acp.ClientConnection,
    { sessionId, configOptions }: acp.NewSessionResponse,
    category: string,
    value: string | undefined,
  ): Promise<void> {
    if (!value || [...this.#argv, ...Object.values(this.#env)].some((text) => hasWord(text, value))) return;
    const configId = configOptions?.find((option) => option.category === category)?.id;
    if (!configId) {
      const message = `${this.#name} offers no ${category} setting for "${value}". Pass it yourself, such as with args: (ctx) => ["--model", ctx.model].`;
      throw new Fault(message, { code: "agent-setting-unsupported", fatal: true });
    }
    await connection.agent.request("session/set_config_option", { sessionId, configId, value });
  }

  async #failureOf(error: unknown, by: Failure["by"]): Promise<Failure> {
    if (error instanceof acp.RequestError) {
      const message = error.data ? `${error.message}: ${JSON.stringify(error.data)}` : error.message;
      const isHttpStatus = error.code >= 400 && error.code < 600;
      const failure = failureIn(message, error.code === AUTH_REQUIRED ? 401 : isHttpStatus ? error.code : undefined);
      return failure.by === "service" ? failure : { by, message };
    }
    this.#stop.abort();
    const result = await this.#process?.exited;
    const exit =
      result &&
      `${this.#argv[0]} exited with code ${result.exitCode}: ${outputTail({ stderr: result.stderr, stdout: "" })}`;
    return { by, message: exit ?? messageOf(error) };
  }
}

/** Matches whole words, so that `--allow-all` is not taken for the effort `low`. */
function hasWord(text: string, word: string): boolean {
  const spaced = (each: string): string => ` ${each.replace(/[^\w.-]+/g, " ").trim()} `;
  return spaced(text).includes(spaced(word));
}

function inProtocol(server: McpServer | RemoteMcpServer, can: acp.AgentCapabilities | undefined): acp.McpServer {
  const pairs = (values: McpServer["env"]): { name: string; value: string }[] =>
    Object.entries(definedValues(values)).map(([name, value]) => ({ name, value }));
  if (!("url" in server)) return { ...server, args: server.args ?? [], env: pairs(server.env) };
  if (can?.mcpCapabilities?.[server.type]) return { ...server, headers: pairs(server.headers) };
  throw setupFault(`the agent cannot reach the MCP server "${server.name}", as it does not speak ${server.type}`);
}

function allow(options: acp.PermissionOption[]): acp.RequestPermissionResponse {
  const option =
    options.find(({ kind }) => kind === "allow_once") ?? options.find(({ kind }) => kind === "allow_always");
  return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
}

function blocksOf({ text, files = [] }: TurnInput): acp.ContentBlock[] {
  const attached = files.map(({ filename = "attachment", mimeType, dataBase64 }): acp.ContentBlock =>
    mimeType.startsWith("image/")
      ? { type: "image", mimeType, data: dataBase64 }
      : {
          type: "resource",
          resource: { uri: `attachment:${encodeURIComponent(filename)}`, mimeType, blob: dataBase64 },
        },
  );
  return [{ type: "text", text }, ...attached];
}
