import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "./errors.ts";
import { clip } from "./text.ts";
import { fieldsOf, parseJson, stringOf } from "./wire.ts";

const TRIES = 4;
const FIRST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 60_000;

export interface ChatRequest {
  baseUrl: string;
  apiKey?: string;
  headers?: Record<string, string>;
  body: object;
  signal: AbortSignal;
}

/** `status` is absent when no whole response arrived. */
export interface RequestFailure {
  status?: number;
  message: string;
  retryAfterMs?: number;
}

export type ChatOutcome = { reply: unknown } | { failure: RequestFailure };

/** Posts to a chat-completions server, and retries transient faults. It rejects only when the signal aborts. */
export async function postChatCompletion(request: ChatRequest): Promise<ChatOutcome> {
  for (let tries = 1; ; tries++) {
    const outcome = await postOnce(request);
    if ("reply" in outcome || tries === TRIES || !isTransient(outcome.failure.status)) return outcome;
    const delay = outcome.failure.retryAfterMs ?? FIRST_DELAY_MS * 2 ** (tries - 1) * (1 + Math.random());
    if (delay > LONGEST_DELAY_MS) return outcome;
    await sleep(delay, undefined, { signal: request.signal });
  }
}

async function postOnce({ baseUrl, apiKey, headers, body, signal }: ChatRequest): Promise<ChatOutcome> {
  const url = new URL(baseUrl);
  url.pathname = `${url.pathname.replace(/\/$/, "")}/chat/completions`;
  try {
    const response = await fetch(url, {
      method: "POST",
      headers: { "content-type": "application/json", ...(apiKey && { authorization: `Bearer ${apiKey}` }), ...headers },
      body: JSON.stringify(body),
      signal,
    });
    return response.ok ? { reply: parseJson(await response.text()) } : { failure: await failureOf(response) };
  } catch (error) {
    signal.throwIfAborted();
    return { failure: unreachable(url, error) };
  }
}

export async function failureOf(response: Response): Promise<RequestFailure> {
  const text = await response.text();
  const said = stringOf(fieldsOf(fieldsOf(parseJson(text)).error).message) ?? text;
  return {
    status: response.status,
    message: `HTTP ${response.status} from ${new URL(response.url).origin}: ${clip(said, 500)}`,
    retryAfterMs: retryAfterOf(response.headers.get("retry-after")),
  };
}

export function unreachable(url: URL, error: unknown): RequestFailure {
  const cause = error instanceof Error && error.cause ? error.cause : error;
  return { message: `no answer from ${url.origin}: ${messageOf(cause)}` };
}

function isTransient(status: number | undefined): boolean {
  return status === undefined || status === 408 || status === 429 || status >= 500;
}

/** The header holds seconds or a date. */
function retryAfterOf(header: string | null): number | undefined {
  if (!header) return undefined;
  const delay = Number.isNaN(Number(header)) ? Date.parse(header) - Date.now() : Number(header) * 1000;
  return Number.isNaN(delay) ? undefined : Math.max(0, delay);
}

export function isHttpUrl(text: string): boolean {
  return URL.canParse(text) && /^https?:$/.test(new URL(text).protocol);
}
