// The one client of model services. It is loaded on use, since it brings the library and Effect.
import { UnsupportedFunctionalityError, type LanguageModelV3CallOptions } from "@ai-sdk/provider";
import * as Effect from "effect/Effect";
import { Fault, messageOf } from "../core/errors.ts";
import { namesCredential, registerSecret } from "../core/redact.ts";
import { clip } from "../core/text.ts";
import { chatCompletionUsage } from "../core/token-counts.ts";
import { usageOfTries, type Usage } from "../core/usage.ts";
import { serviceId, type Endpoint } from "./endpoint.ts";
import { diagnose, setbackOf, type Diagnosis, type ServiceFailure } from "./failure.ts";
import { waitForRefill } from "./limits.ts";
import { Pacer } from "./pacer.ts";
import { languageModelAt, providerOptions } from "./providers.ts";
import { replyOf, usageOf, type Reply } from "./reply.ts";
import { RequestFailed } from "./transport.ts";
import type { Waiter } from "./waiting.ts";

export interface Request extends Pick<
  LanguageModelV3CallOptions,
  "prompt" | "tools" | "toolChoice" | "responseFormat"
> {
  reasoningEffort?: string;
}

export interface Caller {
  signal: AbortSignal;
  waiter?: Waiter;
}

/** `usage` is that of all tries. A failure that is still transient has been tried for as long as we wait. */
export type Outcome = { usage?: Usage } & ({ reply: Reply } | { failure: ServiceFailure; diagnosis: Diagnosis });

type Try = { usage?: Usage; refillMs?: number } & ({ reply: Reply } | { failure: ServiceFailure });

/** What this run has learnt of a service. */
interface Service {
  pacer: Pacer;
  needsResponses?: boolean;
}

const services = new Map<string, Service>();

/** A reply that breaks off half way is paid for. */
const MAX_PAID_TRIES = 3;

/** OpenAI's refusals of what only its Responses API can do. */
const NEEDS_RESPONSES = /v1\/responses|Function tools with reasoning_effort/;

/** Asks a model, waiting out what is transient. It rejects when the signal aborts, and for input that the API cannot carry. */
export async function generate(endpoint: Endpoint, request: Request, caller: Caller): Promise<Outcome> {
  const service = services.get(serviceId(endpoint)) ?? { pacer: new Pacer(new URL(endpoint.baseUrl).host) };
  services.set(serviceId(endpoint), service);
  for (const [name, value] of new URL(endpoint.baseUrl).searchParams) if (namesCredential(name)) registerSecret(value);
  const api = endpoint.api === "chat" && service.needsResponses ? "responses" : endpoint.api;
  const outcome = await paced(service.pacer, { ...endpoint, api }, request, caller);
  if (api !== "chat" || !("failure" in outcome) || !NEEDS_RESPONSES.test(outcome.failure.message)) return outcome;
  service.needsResponses = true;
  return generate(endpoint, request, caller);
}

async function paced(pacer: Pacer, endpoint: Endpoint, request: Request, { signal, waiter }: Caller): Promise<Outcome> {
  const usages: (Usage | undefined)[] = [];
  const tryOnce = Effect.tap(
    Effect.promise((own) => requestOnce(endpoint, request, own)),
    ({ usage, refillMs }) => (usages.push(usage), refillMs ? pacer.pause(refillMs) : Effect.void),
  );
  const running = pacer.run({
    tryOnce,
    setbackOf: (each) => ("failure" in each ? setbackOf(each.failure) : undefined),
    mayRepeat: () => usages.filter((usage) => usage?.outputTokens || usage?.costUSD).length < MAX_PAID_TRIES,
    waiter,
  });
  signal.throwIfAborted();
  const { outcome, givenUp } = await Effect.runPromise(running, { signal }).finally(() => signal.throwIfAborted());
  const usage = usageOfTries(usages);
  if ("reply" in outcome) return { reply: outcome.reply, usage };
  return { failure: outcome.failure, diagnosis: diagnose(outcome.failure, givenUp), usage };
}

async function requestOnce(endpoint: Endpoint, request: Request, abortSignal: AbortSignal): Promise<Try> {
  const { reasoningEffort, ...options } = request;
  try {
    const result = await languageModelAt(endpoint).doGenerate({
      ...options,
      providerOptions: providerOptions(reasoningEffort),
      abortSignal,
    });
    const refillMs = waitForRefill(new Headers(result.response?.headers));
    return { reply: replyOf(result, endpoint.api), usage: usageOf(result, endpoint.api), refillMs };
  } catch (error) {
    if (error instanceof RequestFailed) return { failure: error.failure, usage: chatCompletionUsage(error.usage) };
    if (UnsupportedFunctionalityError.isInstance(error))
      throw new Fault(`the ${endpoint.api} API cannot carry this: ${error.message}`, { code: "input-unsupported" });
    // The library refused a setting, or could not read the reply. Asking again would not help.
    const why = messageOf(error instanceof Error && error.cause ? error.cause : error);
    const message = `no usable reply from ${new URL(endpoint.baseUrl).origin}: ${clip(why, 500)}`;
    return { failure: { status: 200, message } };
  }
}
