import { isHttpUrl } from "../../core/rules.ts";
import { UsageError } from "../../core/errors.ts";
import { registerSecret } from "../../core/redact.ts";
import type { Agent } from "../agent.ts";
import { withoutLogin } from "../secrets.ts";

/** One way in which a CLI gets access to a model, as the names of the variables that it takes. */
export interface SignIn {
  /** The value of the option `auth`. */
  auth: string;
  /** Completes "signs in with". */
  title: string;
  /** The variable that selects this sign-in. If there is none, setting its secret selects it. */
  flag?: string;
  /** The first set whose variables are all there is used. A name that ends in `?` may be missing. */
  secrets: string[][];
  /** Required, and no secret. They say which service answers, so they are inputs of reuse. */
  settings?: string[];
  /** The variable that stands in for the option `baseUrl`. */
  baseUrl: string;
  /** Throws a `UsageError` about what more it needs. */
  check?(credentials: Credentials): void;
}

export interface CredentialOptions {
  auth?: string;
  apiKey?: string;
  baseUrl?: string;
  env?: Record<string, string | undefined>;
}

export interface Credentials {
  auth: string;
  /** The first of its secrets. */
  apiKey: string;
  baseUrl?: string;
  /** All of its variables that are set, by name. No other variable of the host reaches the CLI. */
  env: Record<string, string>;
  /** For `doctor`. It holds no secret. */
  description: string;
}

/** The API key comes first. */
export type SignIns = readonly [SignIn, ...SignIn[]];

export function apiKeyIn(variables: string[], baseUrl: string): SignIn {
  return { auth: "api-key", title: "an API key", secrets: variables.map((name) => [name]), baseUrl };
}

/** For a CLI whose models are named `provider/model`. */
export function keyVariableOf(provider: string): string {
  return provider === "google" ? "GEMINI_API_KEY" : `${provider.toUpperCase().replaceAll("-", "_")}_API_KEY`;
}

const valueOf = (name: string, { env }: CredentialOptions): string | undefined =>
  env?.[name] || process.env[name] || undefined;

/** The variable that is set and selects this sign-in, if there is one. */
function selectingVariable({ flag, secrets }: SignIn, options: CredentialOptions): string | undefined {
  if (flag) return /^(1|true|yes|on)$/i.test(valueOf(flag, options) ?? "") ? flag : undefined;
  return secrets.flat().find((name) => valueOf(name, options));
}

function chosen(ways: SignIns, options: CredentialOptions): SignIn {
  if (options.auth) return ways.find(({ auth }) => auth === options.auth) ?? ways[0];
  return (options.apiKey ? undefined : ways.find((way) => selectingVariable(way, options))) ?? ways[0];
}

function baseUrlOf(way: SignIn, options: CredentialOptions): string | undefined {
  return options.baseUrl || process.env[way.baseUrl] || undefined;
}

/** Which service answers. It needs no secret, so that a machine without one has the same fingerprints. */
export function serviceOf(ways: SignIns, options: CredentialOptions): { baseUrl?: string; service?: unknown } {
  const way = chosen(ways, options);
  const service = way.settings && [way.auth, ...way.settings.map((name) => valueOf(name, options))];
  return { baseUrl: baseUrlOf(way, options), service };
}

/** Throws a `UsageError` that says what to set. Registers the secrets. */
export function credentialsFor(agent: string, ways: SignIns, options: CredentialOptions): Credentials {
  const way = chosen(ways, options);
  const secrets = secretsOf(way, options);
  if (!secrets) throw noSecret(agent, way, options.auth || way !== ways[0] ? [] : ways.slice(1));
  for (const [, value] of secrets) registerSecret(value);
  const settings = (way.settings ?? []).map((name) => {
    const value = valueOf(name, options);
    if (value) return [name, value] as const;
    throw new UsageError(`${agent} needs ${name} for ${way.title}`, "Set it in the environment or in .env.");
  });
  const baseUrl = baseUrlOf(way, options);
  const shown = baseUrl && withoutLogin(baseUrl);
  if (shown && !isHttpUrl(shown))
    throw new UsageError(`${agent}'s address "${shown}" is not an HTTP URL`, `Correct baseUrl or ${way.baseUrl}.`);
  const sources = options.apiKey ? ["the option apiKey"] : secrets.map(([name]) => name);
  const details = [...sources, ...settings.map((setting) => setting.join("="))].join(", ");
  const credentials = {
    auth: way.auth,
    apiKey: secrets[0]?.[1] ?? "",
    baseUrl,
    env: Object.fromEntries([
      ...(way.flag ? [[way.flag, "1"]] : []),
      ...settings,
      ...secrets,
      ...(baseUrl ? [[way.baseUrl, baseUrl]] : []),
    ]),
    description: [`signs in with ${way.title} (${details})`, ...othersThan(way, ways, options)].join("\n"),
  };
  way.check?.(credentials);
  return credentials;
}

/** All secrets of a set come from one place: a key id from the host would not fit a secret key from the option `env`. */
function secretsOf({ auth, secrets }: SignIn, options: CredentialOptions): [name: string, value: string][] | undefined {
  const first = secrets[0]?.[0];
  if (options.apiKey && first) return [[first, options.apiKey]];
  // An API key in the option may be meant for the code that the agent works on.
  const places = auth === "api-key" ? [process.env, options.env] : [options.env, process.env];
  for (const place of places) {
    const whole = secrets.find((names) => names.every((name) => name.endsWith("?") || place?.[name]));
    if (!whole) continue;
    return whole.map((name) => name.replace(/\?$/, "")).flatMap((name) => (place?.[name] ? [[name, place[name]]] : []));
  }
  return undefined;
}

function othersThan(way: SignIn, ways: SignIns, options: CredentialOptions): string[] {
  return ways.flatMap((other) => {
    const variable = other === way ? undefined : selectingVariable(other, options);
    if (variable && options.env?.[variable])
      return `the option env also gives the CLI ${variable}, which it may prefer`;
    return variable && !options.auth ? `${variable} is set too; to use it, give the agent auth: "${other.auth}"` : [];
  });
}

function noSecret(agent: string, way: SignIn, others: SignIn[]): UsageError {
  const needed = ({ secrets }: SignIn): string =>
    secrets.map((names) => names.filter((name) => !name.endsWith("?")).join(" and ")).join(" or ");
  const isKey = way.auth === "api-key";
  const alternatives = others.map((other) => `${other.flag ? `${other.flag}=1` : needed(other)} for ${other.title}`);
  return new UsageError(
    `${agent} has no ${isKey ? "API key" : `credentials for ${way.title}`}`,
    `Set ${needed(way)} in the environment or in .env${isKey ? ", or pass apiKey to the agent" : ""}.` +
      (alternatives.length > 0 ? `\nOr set ${alternatives.join(", or ")}.` : ""),
  );
}

/** A symbol survives `{ ...agent }`, and is no key that validation could take for a mistake. */
const DESCRIBE = Symbol.for("niceeval.agent-credentials");

type Described = Agent & { [DESCRIBE]?: (model: string | undefined) => string };

export function describingCredentials(agent: Agent, describe: Described[typeof DESCRIBE]): Agent {
  return Object.assign(agent, { [DESCRIBE]: describe });
}

/** How a coding agent signs in. Undefined for any other agent, and for one that cannot, which its preflight explains. */
export function describeCredentials(agent: Described, model: string | undefined): string | undefined {
  try {
    return agent[DESCRIBE]?.(model);
  } catch {
    return undefined;
  }
}
