import { messageOf } from "./errors.ts";
import { isTransientStatus, parseRetryAfter } from "./transient.ts";
import { clip } from "./text.ts";
import { fieldsOf, parseJson, stringOf } from "./wire.ts";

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
  // Imported on use, as it brings Effect.
  const { withRetries } = await import("./retry.ts");
  try {
    const reply = await withRetries(() => postOnce(request), {
      isTransient: (error) => error instanceof RequestError && isTransientStatus(error.failure.status),
      retryAfterMs: (error) => (error instanceof RequestError ? error.failure.retryAfterMs : undefined),
      signal: request.signal,
    });
    return { reply };
  } catch (error) {
    if (error instanceof RequestError) return { failure: error.failure };
    throw error;
  }
}

class RequestError extends Error {
  readonly failure: RequestFailure;

  constructor(failure: RequestFailure) {
    super(failure.message);
    this.failure = failure;
  }
}

async function postOnce({ baseUrl, apiKey, headers, body, signal }: ChatRequest): Promise<unknown> {
  const url = new URL(baseUrl);
  url.pathname = `${url.pathname.replace(/\/$/, "")}/chat/completions`;
  try {
    const response = await fetch(url, {
      method: "POST",
      headers: { "content-type": "application/json", ...(apiKey && { authorization: `Bearer ${apiKey}` }), ...headers },
      body: JSON.stringify(body),
      signal,
    });
    if (response.ok) return parseJson(await response.text());
    throw new RequestError(await failureOf(response));
  } catch (error) {
    throw error instanceof RequestError ? error : new RequestError(unreachable(url, error));
  }
}

export async function failureOf(response: Response): Promise<RequestFailure> {
  const text = await response.text();
  const said = stringOf(fieldsOf(fieldsOf(parseJson(text)).error).message) ?? text;
  return {
    status: response.status,
    message: `HTTP ${response.status} from ${new URL(response.url).origin}: ${clip(said, 500)}`,
    retryAfterMs: parseRetryAfter(response.headers.get("retry-after")),
  };
}

export function unreachable(url: URL, error: unknown): RequestFailure {
  const cause = error instanceof Error && error.cause ? error.cause : error;
  return { message: `no answer from ${url.origin}: ${messageOf(cause)}` };
}

export function isHttpUrl(text: string): boolean {
  return URL.canParse(text) && /^https?:$/.test(new URL(text).protocol);
}
