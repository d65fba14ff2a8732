import { completeCoverage } from "../../core/coverage.ts";
import { messageOf } from "../../core/errors.ts";
import type { Turn, TurnInput } from "../../core/turn.ts";
import { fieldsOf, numberOf, type Fields } from "../../core/wire.ts";
import { modelFailure, type Failure } from "../../o11y/transcripts/transcript.ts";
import { callable, object } from "../../core/rules.ts";
import { failureThrown } from "../../models/failure.ts";
import { checkOptions } from "../../sandbox/providers/options.ts";
import { defineAgent, type Agent, type AgentContext, type Telemetry } from "../agent.ts";
import { identified } from "../identity.ts";
import { identity } from "../option-rules.ts";
import { fromAiSdk, responseMessagesOf, type AiSdkResultLike, type AiSdkTurn } from "../convert/ai-sdk.ts";
import { CLOSED_EARLY } from "../convert/frames.ts";
import type { WireShape } from "../convert/reducers.ts";
import { throwUnlessAgentToBlame } from "../outcome.ts";
import { decide } from "./approvals.ts";

/** For the AI SDK's `telemetry` option. */
export type AiSdkTelemetrySettings = WireShape;

export interface AiSdkTurnTelemetry {
  settings: AiSdkTelemetrySettings;
  flush(): Promise<void>;
}

/** Made by `aiSdkOtel()` of `niceeval/adapter/otel`. */
export interface AiSdkTracing {
  forTurn(telemetry: Telemetry): AiSdkTurnTelemetry | Promise<AiSdkTurnTelemetry>;
}

export interface AiSdkGenerateContext<Message> {
  /** The whole conversation so far. */
  messages: Message[];
  model?: string;
  reasoningEffort?: string;
  signal: AbortSignal;
  flags: Record<string, unknown>;
  telemetry?: AiSdkTelemetrySettings;
}

export interface AiSdkAgentOptions<Message, Result extends AiSdkResultLike = AiSdkResultLike> {
  /** Returns the result of `generateText` or `streamText`. */
  generate(context: AiSdkGenerateContext<Message>): Result | PromiseLike<Result>;
  name?: string;
  version?: string;
  /** The turn's `data`. */
  data?(result: Result, turn: AiSdkTurn): unknown;
  tracing?: AiSdkTracing;
}

const RESULT_FIELDS = ["steps", "totalUsage", "usage", "responseMessages", "response", "finishReason"];

/** An application written with the AI SDK, run in this process. `Message` is the SDK's `ModelMessage`. */
export function aiSdkAgent<Message = never, Result extends AiSdkResultLike = AiSdkResultLike>(
  options: AiSdkAgentOptions<Message, Result>,
): Agent {
  checkOptions("aiSdkAgent", options, { ...identity, generate: callable, data: callable, tracing: object }, [
    "generate",
  ]);
  const name = options.name ?? "ai-sdk";
  const agent = defineAgent({
    name,
    version: options.version,
    coverage: completeCoverage,
    ...(options.tracing && { tracing: { protocol: "http/json" } }),
    async send(input, ctx) {
      const tracing = ctx.telemetry && (await options.tracing?.forTurn(ctx.telemetry));
      try {
        return await runTurn(name, options, input, ctx, tracing?.settings);
      } catch (error) {
        ctx.signal.throwIfAborted();
        const failure = callFailureOf(error);
        if (!failure) throw error;
        return failedTurn(name, { events: [] }, failure);
      } finally {
        await tracing?.flush();
      }
    },
  });
  return identified(agent, () => ({ options: { ...options, tracing: options.tracing && true } }));
}

async function runTurn<Message, Result extends AiSdkResultLike>(
  name: string,
  options: AiSdkAgentOptions<Message, Result>,
  input: TurnInput,
  ctx: AgentContext,
  telemetry: AiSdkTelemetrySettings | undefined,
): Promise<Turn> {
  const history = ctx.session.history<Message>();
  const { model, reasoningEffort, signal, flags } = ctx;
  const pending = ctx.session.take<string[]>() ?? [];
  // Held again at once, so that the approvals are still pending if this turn throws.
  ctx.session.hold(pending);
  // These are the SDK's own message shapes, which only the caller can name.
  const messages = [...history.get(), messageFor(input, pending) as Message];
  const result = await options.generate({ messages, model, reasoningEffort, signal, flags, telemetry });
  const streamError = await errorInStream(result);
  const settled = await settle(result).catch((error: unknown) => Promise.reject(streamError ?? error));
  history.commit([...messages, ...(responseMessagesOf(settled) as Message[])]);

  const turn = fromAiSdk(settled);
  ctx.report(turn);
  ctx.session.hold(turn.events.flatMap((event) => (event.type === "input.requested" ? [event.request.id] : [])));
  if (streamError !== undefined || settled.finishReason === "error") {
    const message = streamError === undefined ? CLOSED_EARLY : messageOf(streamError);
    return failedTurn(name, turn, callFailureOf(streamError) ?? { by: "agent", message });
  }
  return { ...turn, data: await options.data?.(result, turn) };
}

function messageFor(input: TurnInput, pending: string[]): Fields {
  if (pending.length > 0) {
    const answers = [...decide(pending, input)];
    return {
      role: "tool",
      content: answers.map(([approvalId, approved]) => ({ type: "tool-approval-response", approvalId, approved })),
    };
  }
  const files = input.files?.map(({ filename, mimeType, dataBase64 }) => ({
    type: "file",
    filename,
    mediaType: mimeType,
    data: dataBase64,
  }));
  return { role: "user", content: files?.length ? [{ type: "text", text: input.text }, ...files] : input.text };
}

/** `streamText` tells of an error only in its stream. */
async function errorInStream(result: AiSdkResultLike): Promise<unknown> {
  let error: unknown;
  for await (const part of result.fullStream ?? []) if (part.type === "error") error ??= part.error;
  return error;
}

/** The fields of `streamText`'s result are promises. */
async function settle(result: AiSdkResultLike): Promise<Fields> {
  const fields = await Promise.all(RESULT_FIELDS.map(async (field) => [field, await result[field]]));
  return { ...result, ...Object.fromEntries(fields) };
}

/** Undefined for an error that did not come from a model call. */
function callFailureOf(error: unknown): Failure | undefined {
  const { name, statusCode, lastError } = fieldsOf(error);
  if (name === "AI_RetryError") return callFailureOf(lastError);
  const status = numberOf(statusCode);
  if (status === 200 || (name === "TypeError" && messageOf(error) === "terminated"))
    return { by: "agent", message: CLOSED_EARLY };
  if (name === "AI_LoadAPIKeyError") return modelFailure(messageOf(error), 401);
  if (name !== "AI_APICallError" && status === undefined) return undefined;
  return { ...failureThrown(error), ...modelFailure(messageOf(error), status) };
}

function failedTurn(name: string, { events, usage }: Pick<Turn, "events" | "usage">, failure: Failure): Turn {
  throwUnlessAgentToBlame(name, failure);
  return { events: [...events, { type: "error", message: failure.message }], usage, status: "failed" };
}
