import * as Schema from "effect/Schema";
import type { Config, EvalDef, ExperimentDef } from "../authoring/definitions.ts";
import { translationOf } from "../authoring/translation.ts";
import { CHANNELS } from "../core/coverage.ts";
import { UsageError } from "../core/errors.ts";
import { nearest } from "../core/ids.ts";
import { isRecord } from "../core/json.ts";
import { amount, anyText, anyTexts, boolean, callable, either, object, oneOf, positive } from "../core/rules.ts";
import { isHttpUrl, rule, runSettings, text, texts, variables, wholeBetween } from "../core/rules.ts";
import { objectOf, problemsIn, recordOf, ruleOf, type Shape } from "../core/schema.ts";
import { clip } from "../core/text.ts";
import { fieldsOf } from "../core/wire.ts";
import { modelApi } from "../models/endpoint.ts";
import { network, platform } from "../sandbox/environment.ts";
import { isSandboxSpec } from "../sandbox/spec.ts";
import { literal } from "../scoring/describe.ts";
import { laterKeyAdvice } from "./later-versions.ts";
import type { DefinitionKind } from "./syntax/settings.ts";

const { timeoutMs, maxConcurrency } = runSettings;

const sandbox = rule("a spec from niceeval/sandbox, such as dockerSandbox()", isSandboxSpec);
const judge = objectOf({
  model: anyText,
  baseUrl: anyText,
  apiKeyEnv: anyText,
  api: modelApi,
  headers: variables,
  body: object,
});

const reporters = ruleOf('a list of reporters, such as [JUnit("junit.xml")]', Schema.Array(Schema.declare(isRecord)));

const services = rule('a list such as [{ command: "npm start", url: "http://localhost:3000" }]', Array.isArray);

const SERVICE = objectOf(
  {
    command: rule('a shell command, such as "npm start"', (value) => typeof value === "string" && value.trim() !== ""),
    url: rule(
      'an http or https URL, such as "http://localhost:3000/health"',
      (value) => typeof value === "string" && isHttpUrl(value),
    ),
    env: recordOf(anyText),
    cwd: text,
    timeoutMs,
    inputs: texts,
    reuseExisting: boolean,
  },
  ["command", "url"],
  "an object with a command and a url",
);

const CONFIG = objectOf({
  name: either(anyText, variables),
  sandbox,
  judge,
  reporters,
  maxConcurrency,
  timeoutMs,
  telemetry: objectOf({ host: anyText, port: wholeBetween(0, 65_535) }),
  pricing: recordOf(
    objectOf(
      {
        inputPerMTok: amount,
        outputPerMTok: amount,
        cacheReadPerMTok: amount,
        cacheWritePerMTok: amount,
      },
      ["inputPerMTok", "outputPerMTok"],
    ),
  ),
  services,
  globalSetup: callable,
  workspace: anyText,
});

const EVAL = objectOf(
  {
    test: callable,
    description: anyText,
    tags: anyTexts,
    metadata: object,
    judge,
    reporters,
    timeoutMs,
    diff: objectOf({ include: anyTexts, ignore: anyTexts }),
    setup: callable,
    solution: callable,
    environment: objectOf({
      image: anyText,
      dockerfile: objectOf({ path: anyText, context: anyText, args: recordOf(anyText) }, ["path", "context"]),
      compose: text,
      service: text,
      platform,
      workdir: anyText,
      user: anyText,
      cpus: positive,
      memoryMb: positive,
      gpus: amount,
      network,
      env: recordOf(anyText),
    }),
    inputs: texts,
  },
  ["test"],
);

const channel = objectOf({ status: oneOf("complete", "partial", "unavailable"), reason: anyText }, ["status"]);

const AGENT = objectOf(
  {
    name: text,
    kind: oneOf("sandbox", "remote"),
    send: callable,
    version: anyText,
    model: anyText,
    coverage: objectOf(Object.fromEntries([...CHANNELS, "shellStatus"].map((name) => [name, channel]))),
    preflight: callable,
    install: callable,
    setup: callable,
    teardown: callable,
    unattended: boolean,
    accepts: anyTexts,
    tracing: objectOf({
      protocol: oneOf("http/json", "http/protobuf"),
      scope: oneOf("attempt", "run"),
      env: callable,
      configure: callable,
    }),
    spanMapper: callable,
  },
  ["name", "kind", "send"],
  "an agent, made with defineAgent, defineSandboxAgent or an adapter such as claudeCodeAgent()",
);

const EXPERIMENT = objectOf(
  {
    agent: AGENT,
    description: anyText,
    model: anyText,
    reasoningEffort: anyText,
    flags: recordOf(ruleOf("a JSON value", Schema.Json), { isRequired: true }),
    labels: recordOf(either(anyText, ruleOf("a number", Schema.Finite))),
    earlyExit: boolean,
    evals: rule(
      '"*", a list of eval ids or folders, or a function of the id',
      either(oneOf("*"), anyTexts, callable).accepts,
    ),
    ...runSettings,
    sandbox,
    services,
    cache: boolean,
    inputs: texts,
    maxAgeMs: positive,
    restarts: boolean,
  },
  ["agent"],
);

/** Where a definition comes from, and who hears of keys that mean nothing. */
export interface Source {
  file: string;
  warn(message: string): void;
}

export function assertConfig(value: unknown, source: Source): asserts value is Config {
  check(value, CONFIG, source, { kind: "config" });
  checkServices(value, source);
}

export function assertEval(value: unknown, source: Source): asserts value is EvalDef {
  refuseId(value, source);
  checkEval(value, source);
  for (const warning of translationOf(value).warnings ?? []) source.warn(warning);
}

function checkEval(value: unknown, source: Source): asserts value is EvalDef {
  check(value, EVAL, source, { kind: "eval" });
}

export function assertExperiment(value: unknown, source: Source): asserts value is ExperimentDef {
  refuseId(value, source);
  check(value, EXPERIMENT, source, { kind: "experiment" });
  checkServices(value, source);
}

/** One by one, so that an error names the service and its key. */
function checkServices(definition: unknown, source: Source): void {
  const { services: list } = fieldsOf(definition);
  const addresses = new Set<string>();
  for (const [at, service] of (Array.isArray(list) ? list : []).entries()) {
    check(service, SERVICE, source, { within: ["services", String(at)] });
    const { origin } = new URL(String(fieldsOf(service).url));
    if (addresses.has(origin))
      throw new UsageError(`${source.file}: two services are at ${origin}`, "Give each its own port.");
    addresses.add(origin);
  }
}

function refuseId(value: unknown, { file }: Source): void {
  if (isRecord(value) && value.id !== undefined) {
    throw new UsageError(
      `${file}: "id" cannot be set`,
      "The file's path is the id. Remove the key, or rename the file.",
    );
  }
}

/** A whole definition has a `kind`, and a part of one lies `within` it. */
interface Place {
  kind?: DefinitionKind;
  within?: string[];
}

function check(value: unknown, shape: Shape, source: Source, { kind, within = [] }: Place): void {
  const { file } = source;
  for (const problem of problemsIn(value, shape)) {
    const path = [...within, ...problem.path];
    if ("knownKeys" in problem) {
      const [closest] = nearest(path.at(-1) ?? "", problem.knownKeys, 1);
      const advice = (kind && laterKeyAdvice(kind, path.join("."))) ?? `Did you mean "${closest}"?`;
      source.warn(`${file}: unknown key "${path.join(".")}" is ignored. ${advice}`);
      continue;
    }
    const name = path.length > 0 ? `"${path.join(".")}"` : "the default export";
    const found = problem.value === undefined ? "is missing" : `is ${clip(literal(problem.value), 80)}`;
    throw new UsageError(`${file}: ${name} ${found}`, `It must be ${problem.expected}.`);
  }
}
