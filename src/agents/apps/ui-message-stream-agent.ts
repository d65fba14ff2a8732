import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { completeCoverage } from "../../core/coverage.ts";
import { UsageError } from "../../core/errors.ts";
import type { Turn, TurnInput } from "../../core/turn.ts";
import type { Fields } from "../../core/wire.ts";
import { callable, either, object, text, variables } from "../../core/rules.ts";
import { registerSecretHeaders } from "../../core/redact.ts";
import { failureIn, unreachable, type ServiceFailure } from "../../models/failure.ts";
import { checkOptions } from "../../sandbox/providers/options.ts";
import { defineAgent, type Agent, type AgentContext, type AgentTracing, type SpanMapper } from "../agent.ts";
import { identified } from "../identity.ts";
import { httpUrl, identity } from "../option-rules.ts";
import { driveFrameStream, sseJsonFrames } from "../convert/frames.ts";
import type { WireShape } from "../convert/reducers.ts";
import { throwUnlessAgentToBlame } from "../outcome.ts";
import { decide } from "./approvals.ts";
import { UiMessageTranscript } from "./ui-message-chunks.ts";

export type UIMessagePartLike = WireShape<{ type: string }>;

export interface UIMessageLike {
  id: string;
  role: string;
  parts: UIMessagePartLike[];
}

export type PerTurn<T> = T | ((ctx: AgentContext) => T | Promise<T>);

export interface UiMessageStreamAgentOptions {
  /** The route that `useChat` posts to. */
  url: PerTurn<string>;
  name?: string;
  version?: string;
  headers?: PerTurn<Record<string, string>>;
  /** More fields for the request's body. */
  body?(ctx: AgentContext): Record<string, unknown> | Promise<Record<string, unknown>>;
  /** What the model is told when a tool is denied. */
  denyReason?: string;
  /** A wait after each turn, for an application that exports its spans late. */
  settleMs?: number;
  tracing?: AgentTracing;
  spanMapper?: SpanMapper;
}

const RULES = {
  ...identity,
  url: either(httpUrl, callable),
  headers: either(variables, callable),
  body: callable,
  denyReason: text,
  settleMs: { expected: "a number of milliseconds", accepts: Number.isFinite },
  tracing: object,
  spanMapper: callable,
};

/** An application behind HTTP that answers with the AI SDK's UI message stream. */
export function uiMessageStreamAgent(options: UiMessageStreamAgentOptions): Agent {
  checkOptions("uiMessageStreamAgent", options, RULES, ["url"]);
  const name = options.name ?? "ui-message-stream";
  const agent = defineAgent({
    name,
    version: options.version,
    coverage: {
      ...completeCoverage,
      usage: { status: "unavailable", reason: "a UI message stream has no token counts" },
    },
    tracing: options.tracing,
    spanMapper: options.spanMapper,
    async preflight() {
      await import("ai").catch((cause: unknown) => {
        throw new UsageError(`${name} needs the package ai`, "Run: npm install -D ai", { cause });
      });
    },
    send: (input, ctx) => runTurn(name, options, input, ctx),
  });
  return identified(agent, () => ({ options, address: typeof options.url === "string" ? options.url : undefined }));
}

async function runTurn(
  name: string,
  options: UiMessageStreamAgentOptions,
  input: TurnInput,
  ctx: AgentContext,
): Promise<Turn> {
  const history = ctx.session.history<UIMessageLike>();
  const messages = history.get();
  const resumed = withAnswers(messages.at(-1), input, options.denyReason);
  if (resumed) messages.pop();
  ctx.session.capture(randomUUID());
  const request = { id: ctx.session.id, trigger: "submit-message", messageId: resumed?.id };
  if (!resumed) messages.push(userMessage(input));

  const stream = await post(options, { ...request, messages: resumed ? [...messages, resumed] : messages }, ctx);
  if (!(stream instanceof ReadableStream)) {
    throwUnlessAgentToBlame(name, { by: "service", ...stream });
    return { events: [{ type: "error", message: stream.message }], status: "failed" };
  }
  const transcript = new UiMessageTranscript();
  const turn = await driveFrameStream(sseJsonFrames(stream), transcript, ctx);
  history.commit([...messages, await assemble(transcript.chunks, resumed)]);
  if (options.settleMs) await sleep(options.settleMs, undefined, { signal: ctx.signal });
  return turn;
}

function userMessage({ text, files = [] }: TurnInput): UIMessageLike {
  const attached = files.map(({ filename, mimeType, dataBase64 }) => ({
    type: "file",
    filename,
    mediaType: mimeType,
    url: `data:${mimeType};base64,${dataBase64}`,
  }));
  return { id: randomUUID(), role: "user", parts: [...attached, { type: "text", text }] };
}

/** Undefined unless the message waits for approvals. */
function withAnswers(message: UIMessageLike | undefined, input: TurnInput, reason?: string): UIMessageLike | undefined {
  const isPending = (part: UIMessagePartLike): boolean => part.state === "approval-requested";
  if (!message?.parts.some(isPending)) return undefined;
  const decisions = decide(
    message.parts.filter(isPending).map((part) => part.approval.id),
    input,
  );
  const answer = (part: UIMessagePartLike): UIMessagePartLike => {
    const approved = decisions.get(part.approval.id);
    return {
      ...part,
      state: "approval-responded",
      approval: { ...part.approval, approved, ...(!approved && { reason }) },
    };
  };
  return { ...message, parts: message.parts.map((part) => (isPending(part) ? answer(part) : part)) };
}

async function post(
  options: UiMessageStreamAgentOptions,
  body: Fields,
  ctx: AgentContext,
): Promise<ReadableStream<Uint8Array> | ServiceFailure> {
  const url = new URL(typeof options.url === "function" ? await options.url(ctx) : options.url);
  const own = typeof options.headers === "function" ? await options.headers(ctx) : options.headers;
  const headers = new Headers({ "content-type": "application/json", ...ctx.telemetry?.headers, ...own });
  registerSecretHeaders(own);
  const json = JSON.stringify({ ...(await options.body?.(ctx)), ...body });
  try {
    const response = await fetch(url, { method: "POST", headers, body: json, signal: ctx.signal });
    const isStream = response.ok && response.headers.get("content-type")?.includes("text/event-stream");
    return isStream && response.body ? response.body : failureIn(url.href, response, await response.text());
  } catch (error) {
    ctx.signal.throwIfAborted();
    return unreachable(url.href, error);
  }
}

/** The SDK builds the message, so that the application gets back exactly what its own client would send. */
async function assemble(chunks: Fields[], resumed: UIMessageLike | undefined): Promise<UIMessageLike> {
  const { readUIMessageStream } = await import("ai");
  let message: UIMessageLike = resumed ?? { id: randomUUID(), role: "assistant", parts: [] };
  const stream = new ReadableStream({
    start(controller) {
      for (const chunk of chunks) controller.enqueue(chunk);
      controller.close();
    },
  });
  for await (const state of readUIMessageStream({ message: message as import("ai").UIMessage, stream }))
    message = state;
  return message;
}
