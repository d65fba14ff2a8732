// The one HTTP exchange behind the library's call.
import { isRecord } from "../core/json.ts";
import { fieldsOf, itemsOf, numberOf, parseJson, stringOf, type Fields } from "../core/wire.ts";
import type { Endpoint } from "./endpoint.ts";
import { errorIn, failureIn, unreachable, type ServiceFailure } from "./failure.ts";

export class RequestFailed extends Error {
  readonly failure: ServiceFailure;
  /** Of the response, which may have been paid for all the same. */
  readonly usage: unknown;

  constructor(failure: ServiceFailure, usage?: unknown) {
    super(failure.message);
    this.failure = failure;
    this.usage = usage;
  }
}

/** The service broke off while it was generating. */
const BROKEN_FINISHES = ["error", "insufficient_system_resource", "abort", "failed"];

/** A `fetch` that adds the user's settings, and rejects with `RequestFailed` for every failure, also one within a 200. */
export function transportTo(endpoint: Endpoint): typeof fetch {
  return async (input, init) => {
    const url = `${input instanceof Request ? input.url : input.toString()}${new URL(endpoint.baseUrl).search}`;
    const body = JSON.stringify(withUserFields(fieldsOf(parseJson(stringOf(init?.body) ?? "")), endpoint));
    const headers = new Headers(init?.headers);
    if (!endpoint.apiKey) for (const name of ["authorization", "x-api-key", "x-goog-api-key"]) headers.delete(name);
    for (const [name, value] of Object.entries(endpoint.headers ?? {}))
      if (value !== undefined) headers.set(name, value);
    const { response, text } = await exchange(url, { ...init, headers, body });
    const reply = parseJson(text);
    const failure = response.ok ? failureWithin(url, response, reply, text) : failureIn(url, response, text);
    if (failure) throw new RequestFailed(failure, fieldsOf(reply).usage);
    return new Response(
      endpoint.api === "chat" ? JSON.stringify(normalizedCompletion(fieldsOf(reply))) : text,
      response,
    );
  };
}

async function exchange(url: string, init: RequestInit): Promise<{ response: Response; text: string }> {
  try {
    const response = await fetch(url, Object.assign(init, { dispatcher: withoutTimeouts }));
    return { response, text: await response.text() };
  } catch (error) {
    throw new RequestFailed(unreachable(url, error));
  }
}

/** Where Node keeps the dispatcher that its `fetch` uses, with any proxy. The newer comes first. */
const DISPATCHERS = [2, 1].map((version) => Symbol.for(`undici.globalDispatcher.${version}`));

/** Left alone, `fetch` gives a reply up after five minutes, and it would be requested and paid for again. */
const withoutTimeouts = {
  dispatch(options: object, handler: unknown): unknown {
    const dispatcher = DISPATCHERS.map((name) => Reflect.get(globalThis, name)).find(Boolean);
    return dispatcher.dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler);
  },
};

/** The user's fields win, but for the messages. Within an object such as `generationConfig`, ours stay beside theirs. */
function withUserFields(ours: Fields, { body = {} }: Endpoint): Fields {
  const merged = Object.entries(body).map(([name, value]) => {
    const own = ours[name];
    return [name, isRecord(value) && isRecord(own) ? { ...own, ...value } : value];
  });
  return { ...ours, model: ours.model || undefined, ...Object.fromEntries(merged), messages: ours.messages };
}

/** An error within a 200 counts as the status that it names, or else as a gateway's. Half a reply beside it is left out. */
function failureWithin(url: string, response: Response, reply: unknown, text: string): ServiceFailure | undefined {
  const { choices, status } = fieldsOf(reply);
  const finish = stringOf(itemsOf(choices)[0]?.finish_reason ?? status) ?? "";
  const error = errorIn(reply) ?? (BROKEN_FINISHES.includes(finish) ? `the reply ended with "${finish}"` : undefined);
  if (!error && isRecord(reply)) return undefined;
  if (!error && text.trim()) return failureIn(url, response, text);
  const code = numberOf(fieldsOf(error).code) ?? 0;
  const failure = failureIn(url, response, JSON.stringify({ error: error ?? "the reply is empty" }));
  return { ...failure, status: code >= 400 && code < 600 ? code : 502 };
}

/** Servers that are only nearly compatible give ids as numbers, arguments as objects and the like, which the library refuses. */
function normalizedCompletion({ choices, usage, system_fingerprint }: Fields): Fields {
  const tidyCall = ({ id, ...call }: Fields): Fields => {
    const { name, arguments: given, input = given ?? {} } = fieldsOf(call.function ?? call.custom);
    const written = stringOf(input) ?? JSON.stringify(input);
    return { ...call, id: stringOf(id) ?? numberOf(id)?.toString(), function: { name, arguments: written } };
  };
  const tidyMessage = ({ tool_calls: calls, reasoning, reasoning_content: thought, ...message }: Fields): Fields => ({
    ...message,
    role: "assistant",
    reasoning: stringOf(reasoning),
    reasoning_content: stringOf(thought),
    tool_calls: itemsOf(calls).length > 0 ? itemsOf(calls).map(tidyCall) : undefined,
  });
  const tidyChoice = ({ message, finish_reason: finish }: Fields): Fields => ({
    message: isRecord(message) ? tidyMessage(message) : message,
    finish_reason: stringOf(finish),
  });
  return { choices: itemsOf(choices).map(tidyChoice), reportedUsage: usage, system_fingerprint };
}
