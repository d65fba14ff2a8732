import { UsageError } from "../../core/errors.ts";
import type { JsonValue } from "../../core/json.ts";
import { namesCredential, registerSecret, registerSecretHeaders } from "../../core/redact.ts";
import { isHttpUrl } from "../../core/rules.ts";
import type { Endpoint, ModelApi } from "../../models/endpoint.ts";

export interface JudgeConfig {
  model: string;
  /** Default: the vendor's own for a Claude or Gemini model, and otherwise OpenAI's. */
  baseUrl?: string;
  /** The name of the environment variable that holds the key. No other is then looked at. */
  apiKeyEnv?: string;
  /** What the service speaks. Default: `"chat"`, or the vendor's own API at its default address. */
  api?: ModelApi;
  headers?: Record<string, string>;
  /** More fields for the request's body, such as `temperature`. */
  body?: Record<string, JsonValue>;
}

interface Vendor {
  api: ModelApi;
  models: RegExp;
  keys: string[];
  /** The variable from which the vendor's own SDK takes its address, without the version. */
  baseVariable: string;
  origin: string;
  version: string;
}

const VENDORS: Vendor[] = [
  {
    api: "anthropic",
    models: /^claude-/,
    keys: ["ANTHROPIC_API_KEY"],
    baseVariable: "ANTHROPIC_BASE_URL",
    origin: "https://api.anthropic.com",
    version: "v1",
  },
  {
    api: "gemini",
    models: /^(models\/)?gemini-/,
    keys: ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
    baseVariable: "GOOGLE_GEMINI_BASE_URL",
    origin: "https://generativelanguage.googleapis.com",
    version: "v1beta",
  },
];

const OWN_KEY = "NICEEVAL_JUDGE_KEY";
const OPENAI_KEYS = ["CODEX_API_KEY", "OPENAI_API_KEY"];

interface Route extends Pick<Endpoint, "api" | "baseUrl"> {
  /** The variables that may hold its key, in order. */
  keys: string[];
}

export interface Misconfigured {
  code: string;
  problem: string;
  remedy: string;
}

export function resolveEndpoint(
  config: JudgeConfig | undefined,
  override?: string,
): (Endpoint & { model: string }) | Misconfigured {
  const { apiKeyEnv, headers, body } = config ?? {};
  const model = override || modelOf(config);
  // A key that was given for the judge stays at the judge's address, whatever model one call names.
  const isPinned = Boolean(apiKeyEnv || headers || firstSet(OWN_KEY));
  const { api, baseUrl, keys } = routeOf(config, (isPinned && modelOf(config)) || model || "");
  const apiKey = apiKeyEnv ? firstSet(apiKeyEnv) : firstSet(...keys);
  registerSecret(apiKey);
  registerSecretHeaders(headers);
  if (!model) {
    const remedy = 'Add judge: { model: "..." } to the config or the eval, or set NICEEVAL_JUDGE_MODEL.';
    return { code: "judge-model-unresolved", problem: "no judge model is named", remedy };
  }
  if (!apiKey && (apiKeyEnv || !Object.keys(headers ?? {}).some(namesCredential))) {
    const usual = keys.find((name) => name !== OWN_KEY && name !== "CODEX_API_KEY");
    const remedy = `Set ${apiKeyEnv || [OWN_KEY, usual].filter(Boolean).join(" or ")} in the environment or in .env.`;
    return { code: "judge-key-unresolved", problem: `the judge ${model} has no API key`, remedy };
  }
  if (!isHttpUrl(baseUrl)) {
    const remedy = "Give the judge's baseUrl in full, such as https://api.openai.com/v1.";
    return { code: "judge-url-invalid", problem: `the judge's address "${baseUrl}" is not an HTTP URL`, remedy };
  }
  if (new URL(baseUrl).username) {
    const remedy = "Take it out, and give the key in NICEEVAL_JUDGE_KEY.";
    return { code: "judge-url-invalid", problem: "the judge's address holds a login", remedy };
  }
  return { api, model, baseUrl, apiKey, headers, body };
}

/** The settings that go into an attempt's fingerprint. */
export function judgeIdentity(config: JudgeConfig | undefined): JsonValue {
  const model = modelOf(config);
  if (!model) return null;
  const { api, baseUrl } = routeOf(config, model);
  const headers = Object.entries(config?.headers ?? {}).filter(([name]) => !namesCredential(name));
  return {
    model,
    baseUrl,
    ...(api !== "chat" && { api }),
    ...(headers.length > 0 && { headers: Object.fromEntries(headers) }),
    ...(config?.body && { body: config.body }),
  };
}

/** Makes no request. */
export function preflightJudge(config: JudgeConfig): void {
  const endpoint = resolveEndpoint(config);
  if ("problem" in endpoint) throw new UsageError(endpoint.problem, endpoint.remedy);
}

function modelOf(config: JudgeConfig | undefined): string | undefined {
  return config?.model || firstSet("NICEEVAL_JUDGE_MODEL");
}

/** A vendor's key goes only to that vendor's address, and OpenAI's only to an address that the user gave, or to OpenAI. */
function routeOf(config: JudgeConfig | undefined, model: string): Route {
  const vendor = VENDORS.find(({ api, models }) => (config?.api ? api === config.api : models.test(model)));
  const isVendorMeant = vendor && (config?.api || (firstSet(...vendor.keys) && !firstSet(OWN_KEY, ...OPENAI_KEYS)));
  const inherited = isVendorMeant ? undefined : firstSet("CODEX_BASE_URL", "OPENAI_BASE_URL");
  const given = config?.baseUrl ?? firstSet("NICEEVAL_JUDGE_BASE") ?? inherited;
  if (vendor && given === undefined)
    return { api: vendor.api, baseUrl: baseUrlOf(vendor), keys: [OWN_KEY, ...vendor.keys] };
  const baseUrl = given ?? "https://api.openai.com/v1";
  const owner = VENDORS.find((each) =>
    [each.origin, baseUrlOf(each)].some((own) => originOf(own) === originOf(baseUrl)),
  );
  const isOwnModel = owner && (owner === vendor || owner.models.test(model));
  const keys = [OWN_KEY, ...(isOwnModel ? owner.keys : []), ...(vendor && config?.api ? [] : OPENAI_KEYS)];
  return { api: config?.api ?? "chat", baseUrl, keys };
}

function baseUrlOf({ baseVariable, origin, version }: Vendor): string {
  const base = (firstSet(baseVariable) ?? origin).replace(/\/+$/, "");
  return base.endsWith(`/${version}`) ? base : `${base}/${version}`;
}

const originOf = (address: string): string => (isHttpUrl(address) ? new URL(address).origin : address);

function firstSet(...names: (string | undefined)[]): string | undefined {
  return names.map((name) => name && process.env[name]).find(Boolean);
}
