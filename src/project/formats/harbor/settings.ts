import * as Result from "effect/Result";
import * as Schema from "effect/Schema";
import { parse, TomlError } from "smol-toml";
import { isRecord } from "../../../core/json.ts";
import { flaw, readText } from "../text-file.ts";

const maybe = Schema.optionalKey;
const Text = Schema.String;
const Texts = Schema.Array(Text);
const Variables = Schema.Record(Text, Schema.Union([Text, Schema.Finite, Schema.Boolean]));
const Amount = Schema.Union([Schema.Finite, Schema.FiniteFromString]).check(Schema.isGreaterThanOrEqualTo(0));
const User = Schema.Union([Text, Schema.Int]);

const network = {
  network_mode: maybe(Schema.Literals(["public", "no-network", "allowlist"])),
  allowed_hosts: maybe(Texts),
};

const Healthcheck = Schema.Struct({
  command: Text,
  interval_sec: maybe(Amount),
  timeout_sec: maybe(Amount),
  start_period_sec: maybe(Amount),
  start_interval_sec: maybe(Amount),
  retries: maybe(Amount),
});

const McpServer = Schema.Struct({
  name: Text,
  transport: maybe(Schema.Literals(["sse", "streamable-http", "http", "stdio"])),
  url: maybe(Text),
  command: maybe(Text),
  args: maybe(Texts),
  headers: maybe(Variables),
});

const Environment = Schema.Struct({
  ...network,
  allow_internet: maybe(Schema.Boolean),
  docker_image: maybe(Text),
  build_timeout_sec: maybe(Amount),
  os: maybe(Schema.Literals(["linux", "windows"])),
  cpus: maybe(Amount),
  memory_mb: maybe(Amount),
  memory: maybe(Text),
  storage_mb: maybe(Amount),
  storage: maybe(Text),
  gpus: maybe(Amount),
  gpu_types: maybe(Texts),
  tpu: maybe(Schema.Unknown),
  workdir: maybe(Text),
  env: maybe(Variables),
  skills_dir: maybe(Text),
  healthcheck: maybe(Healthcheck),
  mcp_servers: maybe(Schema.Array(McpServer)),
});

const Agent = Schema.Struct({ ...network, timeout_sec: maybe(Amount), user: maybe(User) });

const Verifier = Schema.Struct({
  ...Agent.fields,
  env: maybe(Variables),
  environment_mode: maybe(Schema.Literals(["shared", "separate"])),
  environment: maybe(Environment),
  collect: maybe(
    Schema.Array(Schema.Struct({ command: Text, service: maybe(Text), timeout_sec: maybe(Amount), user: maybe(User) })),
  ),
});

const Artifact = Schema.Struct({ source: Text, destination: maybe(Text), exclude: maybe(Texts), service: maybe(Text) });

const perStep = {
  agent: maybe(Agent),
  verifier: maybe(Verifier),
  artifacts: maybe(Schema.Array(Schema.Union([Text, Artifact]))),
};

const Step = Schema.Struct({
  ...perStep,
  name: Text,
  healthcheck: maybe(Healthcheck),
  min_reward: maybe(Schema.Union([Schema.Finite, Schema.Record(Text, Schema.Finite)])),
});

const Settings = Schema.Struct({
  ...perStep,
  schema_version: maybe(Schema.Unknown),
  version: maybe(Schema.Unknown),
  source: maybe(Schema.Unknown),
  multi_step_reward_strategy: maybe(Schema.Literals(["mean", "final"])),
  task: maybe(Schema.Record(Text, Schema.Unknown)),
  metadata: maybe(Schema.Record(Text, Schema.Unknown)),
  environment: maybe(Environment),
  solution: maybe(Schema.Struct({ env: maybe(Variables) })),
  steps: maybe(Schema.Array(Step)),
});

export type Settings = typeof Settings.Type;
export type StepSettings = typeof Step.Type;
export type EnvironmentSettings = typeof Environment.Type;
export type Healthcheck = typeof Healthcheck.Type;
export type Artifact = typeof Artifact.Type;
export type Variables = typeof Variables.Type;

const decode = Schema.decodeUnknownResult(Settings);

/** Tables whose keys are the author's own. */
const FREE_TABLES = new Set(["env", "headers", "min_reward", "metadata"]);
const CHOICES = new Set(["network_mode", "os", "transport", "environment_mode", "multi_step_reward_strategy"]);

export function readSettings(path: string): { settings: Settings; unknownKeys: string[] } {
  const written = inLowerCase(parseToml(path));
  const decoded = decode(written);
  if (Result.isSuccess(decoded))
    return { settings: decoded.success, unknownKeys: keysBeyond(written, decoded.success) };
  const [cause = "", place = ""] = decoded.failure.message.split(/\n\s*at /);
  const key = place.split("\n")[0]?.replaceAll('"', "").replaceAll("][", ".").slice(1, -1);
  throw flaw(path, undefined, `${key}: ${cause}`);
}

function parseToml(path: string): unknown {
  try {
    return parse(readText(path));
  } catch (error) {
    throw error instanceof TomlError ? flaw(path, error.line, error.message.split("\n")[0] ?? "") : error;
  }
}

/** Were `Network_Mode` ignored as an unknown key, the task would run with more than it was meant to have. */
function inLowerCase(value: unknown, key = ""): unknown {
  if (typeof value === "string") return CHOICES.has(key) ? value.trim().toLowerCase() : value;
  if (Array.isArray(value)) return value.map((item) => inLowerCase(item));
  if (!isRecord(value) || value instanceof Date || FREE_TABLES.has(key)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([written, member]) => {
      const name = written.toLowerCase().replaceAll("-", "_");
      return [name, inLowerCase(member, name)];
    }),
  );
}

function keysBeyond(written: unknown, known: unknown, above = ""): string[] {
  if (typeof written !== "object" || typeof known !== "object" || !written || !known) return [];
  return Object.entries(written).flatMap(([key, member]) =>
    key in known ? keysBeyond(member, Reflect.get(known, key), `${above}${key}.`) : [above + key],
  );
}
