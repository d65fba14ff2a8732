// What each service does, from its makers' docs and from reports of its users. None of it is taken from our code.

const refusal = (message, status = 400, more = {}) => ({
  status,
  body: { error: { message, type: "invalid_request_error", ...more } },
});

const OPENAI_TOOLS = refusal(
  "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
);
const FORCED = refusal('tool_choice: type "tool" and "any" are not supported for this model.');
const openAi = { tools: OPENAI_TOOLS, refuses: ["temperature", "max_tokens"], hasResponses: true };

/**
 * How each treats a request for `tools`, a `forced` tool, a `schema` or plain `json`: it obeys, unless the entry is a
 * refusal or "ignored". `reasoning` is where it puts the model's reasoning.
 */
export const SERVICES = {
  OpenAI: { ...openAi, model: "gpt-5.6" },
  "OpenAI, Responses": { ...openAi, model: "gpt-5.6", api: "responses" },
  Azure: { ...openAi, model: "my-deployment", path: "/openai/v1" },
  Anthropic: { model: "claude-opus-5-5", api: "anthropic", forced: FORCED, refuses: ["temperature", "minimum"] },
  "Anthropic, compatible": {
    forced: FORCED,
    schema: "ignored",
    json: refusal("response_format.type: Input should be 'json_schema'"),
  },
  Gemini: { model: "gemini-3-pro", api: "gemini", path: "/v1beta", refusesNumberEnums: true },
  "Gemini, compatible": { path: "/v1beta/openai", refusesNumberEnums: true, fences: true, reasoning: "<thought>" },
  OpenRouter: {
    path: "/api/v1",
    schema: "ignored",
    json: "ignored",
    forced: refusal("No endpoints found that support the provided 'tool_choice' value.", 404, { code: 404 }),
    reasoning: "reasoning",
    wantsBack: "reasoning_details",
  },
  DeepSeek: {
    forced: refusal("Thinking mode does not support this tool_choice"),
    schema: refusal("This response_format type is unavailable now"),
    reasoning: "reasoning_content",
    wantsBack: "reasoning_content",
  },
  vLLM: { reasoning: "reasoning" },
  "vLLM, with no parsers": {
    tools: refusal('"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
    reasoning: "</think>",
  },
  Ollama: { forced: "ignored", reasoning: "reasoning" },
  "Ollama's cloud": { forced: "ignored", schema: "ignored", json: "ignored" },
  "llama.cpp": { forced: "ignored", json: "ignored", reasoning: "<think>" },
  "a server with only tool calls": { schema: "ignored", json: "ignored" },
  "a server with only JSON mode": { tools: "ignored", forced: "ignored", schema: refusal("Bad request.") },
};

const error = (status, fields, headers) => ({ status, body: { error: fields }, headers });
const anthropic = (status, type, message, more) => ({
  status,
  body: { type: "error", error: { type, message, ...more } },
});
const gemini = (status, message, details) => ({ status, body: [{ error: { code: status, message, details } }] });
const quota = (quotaId) => [{ violations: [{ quotaId }] }, { retryDelay: "0.05s" }];
const QUOTA = "You exceeded your current quota, please check your plan and billing details.";
const finished = (finish) => ({ finish });

/** Each row is a name, what the service sends, and the API over which it does. */
export const TRANSIENT = [
  ["a lost connection", { reset: true }],
  ...[408, 409, 429, 500, 502, 503].map((status) => [`HTTP ${status}`, error(status, { message: "Try again." })]),
  ["an overload that speaks of tokens", error(503, { message: "Too many tokens, please wait" })],
  ["llama.cpp's full cache", error(500, { message: "Context size has been exceeded." })],
  ["Anthropic's overload", anthropic(529, "overloaded_error", "Overloaded"), "anthropic"],
  [
    "OpenAI's rate limit",
    error(429, { message: "Rate limit reached on tokens per min (TPM)", code: "rate_limit_exceeded" }),
  ],
  ["Gemini's limit for a minute", gemini(429, QUOTA, quota("GenerateRequestsPerMinutePerProjectPerModel")), "gemini"],
  ["OpenRouter's 402 with a wait", error(402, { code: 402, message: "Too much in flight." }, { "retry-after": "0" })],
  ["OpenRouter's error in a 200", error(200, { code: 502, message: "Provider returned error" })],
  ["OpenRouter's rate limit in a 200", error(200, { code: 429, message: "Rate limited upstream" })],
  ["OpenRouter's finish reason", finished("error")],
  ["DeepSeek's finish reason", finished("insufficient_system_resource")],
  [
    "a response that failed",
    { status: 200, body: { status: "failed", error: { code: "server_error", message: "Failed." }, output: [] } },
    "responses",
  ],
];

/** These rows end with the code that the agent's attempt gets. */
export const LASTING = [
  [
    "a bad key",
    error(401, { message: "Incorrect API key provided", code: "invalid_api_key" }),
    "chat",
    "credentials-rejected",
  ],
  [
    "no permission",
    anthropic(403, "permission_error", "This account has been flagged."),
    "anthropic",
    "credentials-rejected",
  ],
  [
    "Gemini's bad key",
    gemini(400, "API key not valid. Please pass a valid API key."),
    "gemini",
    "credentials-rejected",
  ],
  ["DeepSeek's empty account", error(402, { message: "Insufficient Balance" }), "chat", "credit-exhausted"],
  ["OpenAI's empty account", error(429, { message: QUOTA, type: "insufficient_quota" }), "chat", "credit-exhausted"],
  ...["credit_balance_exhausted", "project_spend_limit_exceeded", "organization_usage_limit_exceeded"].map((code) => [
    code,
    error(429, { message: "No more.", code }),
    "responses",
    "credit-exhausted",
  ]),
  [
    "Anthropic's spending limit",
    anthropic(429, "rate_limit_error", "No more.", { details: { error_code: "enforced_spend_limit_reached" } }),
    "anthropic",
    "credit-exhausted",
  ],
  ...["Your credit balance is too low to access the API.", "You have reached your specified API usage limits."].map(
    (message) => [message, anthropic(400, "invalid_request_error", message), "anthropic", "credit-exhausted"],
  ),
  [
    "Gemini's daily quota",
    gemini(429, QUOTA, quota("GenerateRequestsPerDayPerProjectPerModel")),
    "gemini",
    "quota-exhausted",
  ],
  [
    "OpenRouter's daily quota",
    error(429, { message: "Rate limit exceeded: free-models-per-day" }),
    "chat",
    "quota-exhausted",
  ],
  ["an unknown model", anthropic(404, "not_found_error", "model: claude-x"), "anthropic", "request-rejected"],
  ["OpenRouter's unknown model", error(400, { message: "x/y is not a valid model ID" }), "chat", "request-rejected"],
  ["a wait of an hour", error(429, { message: "Slow down." }, { "retry-after": "3600" }), "chat", "rate-limited"],
];

/** These end with what the failed turn says. */
export const OF_THE_REQUEST = [
  [
    "OpenAI's context",
    error(400, { message: "Too much.", code: "context_length_exceeded" }),
    "chat",
    /more than the model takes/,
  ],
  ["Anthropic's context", anthropic(400, "invalid_request_error", "prompt is too long"), "anthropic", /too long/],
  ["HTTP 413", anthropic(413, "request_too_large", "Too big."), "anthropic", /more than the model takes/],
  [
    "llama.cpp's context",
    error(400, { type: "exceed_context_size_error", message: "request exceeds the available context size" }),
    "chat",
    /context size/,
  ],
  [
    "OpenRouter's moderation",
    error(403, { code: 403, message: "No.", metadata: { reasons: ["violence"], flagged_input: "x" } }),
    "chat",
    /content filter/,
  ],
  ["Azure's filter", error(400, { code: "content_filter", message: "No." }), "chat", /content filter/],
  ["length", finished("length"), "chat", /cut off/],
  ["content_filter", finished("content_filter"), "chat", /content filter/],
  ["Gemini's malformed call", finished("function_call_filter: MALFORMED_FUNCTION_CALL"), "chat", /malformed/],
  ["max_output_tokens", finished("max_output_tokens"), "responses", /cut off/],
  ["a filtered response", finished("content_filter"), "responses", /content filter/],
  ["max_tokens", finished("max_tokens"), "anthropic", /cut off/],
  ["refusal", finished("refusal"), "anthropic", /content filter/],
  ["model_context_window_exceeded", finished("model_context_window_exceeded"), "anthropic", /context window/],
  ["schema_enforcement_failed", finished("schema_enforcement_failed"), "anthropic", /form asked for/],
  ["MAX_TOKENS", finished("MAX_TOKENS"), "gemini", /cut off/],
  ["SAFETY", finished("SAFETY"), "gemini", /content filter/],
  [
    "a blocked prompt",
    { status: 200, body: { promptFeedback: { blockReason: "PROHIBITED_CONTENT" } } },
    "gemini",
    /content filter/,
  ],
];
