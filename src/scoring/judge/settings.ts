import { isHttpUrl } from "../../core/chat-request.ts";
import { UsageError } from "../../core/errors.ts";
import type { JsonValue } from "../../core/json.ts";
import { registerSecret } from "../../core/redact.ts";

export interface JudgeConfig {
  model: string;
  /** Of any chat-completions server. Default: OpenAI's. */
  baseUrl?: string;
  /** The name of the environment variable that holds the key. */
  apiKeyEnv?: string;
}

export interface Endpoint {
  model: string;
  baseUrl: string;
  apiKey: string;
}

export interface Misconfigured {
  code: string;
  problem: string;
  remedy: string;
}

export function resolveEndpoint(config: JudgeConfig | undefined, override?: string): Endpoint | Misconfigured {
  const [model, baseUrl] = [override || modelOf(config), baseUrlOf(config)];
  const apiKey = firstSet(config?.apiKeyEnv, "NICEEVAL_JUDGE_KEY", "CODEX_API_KEY", "OPENAI_API_KEY");
  registerSecret(apiKey);
  if (!model) {
    const remedy = 'Add judge: { model: "..." } to the config or the eval, or set NICEEVAL_JUDGE_MODEL.';
    return { code: "judge-model-unresolved", problem: "no judge model is named", remedy };
  }
  if (!apiKey) {
    const remedy = `Set ${config?.apiKeyEnv ?? "NICEEVAL_JUDGE_KEY or OPENAI_API_KEY"} in the environment or in .env.`;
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
  return { model, baseUrl, apiKey };
}

/** What enters fingerprints. */
export function judgeIdentity(config: JudgeConfig | undefined): JsonValue {
  const model = modelOf(config);
  return model ? { model, baseUrl: baseUrlOf(config) } : null;
}

/** Makes no request. */
export function preflightJudge(config: JudgeConfig): void {
  const endpoint = resolveEndpoint(config);
  if ("problem" in endpoint) throw new UsageError(endpoint.problem, endpoint.remedy);
}

function modelOf(config: JudgeConfig | undefined): string | undefined {
  return config?.model || firstSet("NICEEVAL_JUDGE_MODEL");
}

function baseUrlOf(config: JudgeConfig | undefined): string {
  return (
    config?.baseUrl ??
    firstSet("NICEEVAL_JUDGE_BASE", "CODEX_BASE_URL", "OPENAI_BASE_URL") ??
    "https://api.openai.com/v1"
  );
}

function firstSet(...names: (string | undefined)[]): string | undefined {
  return names.map((name) => name && process.env[name]).find(Boolean);
}
