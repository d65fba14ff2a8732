import * as Schema from "effect/Schema";
import type { Config, EvalDef, ExperimentDef } from "../authoring/definitions.ts";
import { translationOf } from "../authoring/translation.ts";
import { CHANNELS } from "../core/coverage.ts";
import { UsageError } from "../core/errors.ts";
import { nearest } from "../core/ids.ts";
import { isRecord } from "../core/json.ts";
import { clip } from "../core/text.ts";
import { isSandboxSpec } from "../sandbox/spec.ts";
import { literal } from "../scoring/describe.ts";

/** What a setting must be, in words for the error and as a test. `fields` and `each` describe what it holds. */
interface Rule {
  expected: string;
  fits(value: unknown): boolean;
  required?: boolean;
  fields?: Record<string, Rule>;
  each?: Rule;
}

const rule = (expected: string, schema: Schema.Codec<unknown, unknown>): Rule => ({
  expected,
  fits: Schema.is(schema),
});
const required = (of: Rule): Rule => ({ ...of, required: true });
const object = (fields: Record<string, Rule>): Rule => ({ expected: "an object", fits: isRecord, fields });
const recordOf = (each: Rule): Rule => ({ expected: "an object", fits: isRecord, each });
const oneOf = (...values: string[]): Rule =>
  rule(values.map((value) => `"${value}"`).join(" or "), Schema.Literals(values));

/** Node's timers fire at once past this. */
export const MAX_TIMEOUT_MS = 2 ** 31 - 1;
export const MAX_RUNS = 1_000_000;

const text = rule("text", Schema.String);
const texts = rule('a list of texts, such as ["a", "b"]', Schema.Array(Schema.String));
const flag = rule("true or false", Schema.Boolean);
const callback: Rule = { expected: "a function", fits: (value) => typeof value === "function" };
const amount = rule("a number of at least 0", Schema.Finite.check(Schema.isGreaterThanOrEqualTo(0)));
const positive = rule("a number above 0", Schema.Finite.check(Schema.isGreaterThan(0)));
const wholeNumber = (minimum: number, maximum: number): Rule =>
  rule(`a whole number from ${minimum} to ${maximum}`, Schema.Int.check(Schema.isBetween({ minimum, maximum })));

/** The settings that flags and environment variables can also give. */
export const NUMBER_RULES = {
  runs: wholeNumber(1, MAX_RUNS),
  maxConcurrency: wholeNumber(1, 100_000),
  budget: { ...amount, expected: "a number of US dollars, at least 0" },
  timeoutMs: rule(
    `a number of milliseconds from 1 to ${MAX_TIMEOUT_MS}`,
    Schema.Finite.check(Schema.isBetween({ minimum: 1, maximum: MAX_TIMEOUT_MS })),
  ),
} satisfies Record<string, Rule>;

const { timeoutMs, maxConcurrency } = NUMBER_RULES;

const sandbox: Rule = { expected: "a spec from niceeval/sandbox, such as dockerSandbox()", fits: isSandboxSpec };
const judge = object({ model: text, baseUrl: text, apiKeyEnv: text });

const reporters: Rule = {
  expected: 'a list of reporters, such as [JUnit("junit.xml")]',
  fits: (value) => Array.isArray(value) && value.every(isRecord),
};

const CONFIG = object({
  name: rule(
    "text, or an object of texts by locale",
    Schema.Union([Schema.String, Schema.Record(Schema.String, Schema.String)]),
  ),
  sandbox,
  judge,
  reporters,
  maxConcurrency,
  timeoutMs,
  telemetry: object({ host: text, port: wholeNumber(0, 65_535) }),
  pricing: recordOf(
    object({
      inputPerMTok: required(amount),
      outputPerMTok: required(amount),
      cacheReadPerMTok: amount,
      cacheWritePerMTok: amount,
    }),
  ),
  workspace: text,
});

const EVAL = object({
  test: required(callback),
  description: text,
  tags: texts,
  metadata: { expected: "an object", fits: isRecord },
  judge,
  reporters,
  timeoutMs,
  diff: object({ include: texts, ignore: texts }),
  setup: callback,
  solution: callback,
  environment: object({
    image: text,
    dockerfile: object({ path: required(text), context: required(text) }),
    workdir: text,
    user: text,
    cpus: positive,
    memoryMb: positive,
    gpus: amount,
    network: oneOf("none", "default"),
    env: recordOf(text),
  }),
});

const channel = object({ status: required(oneOf("complete", "partial", "unavailable")), reason: text });

const AGENT: Rule = {
  ...object({
    name: required(rule("text that is not empty", Schema.NonEmptyString)),
    kind: required(oneOf("sandbox", "remote")),
    send: required(callback),
    version: text,
    model: text,
    coverage: object(Object.fromEntries([...CHANNELS, "shellStatus"].map((name) => [name, channel]))),
    preflight: callback,
    install: callback,
    setup: callback,
    teardown: callback,
    unattended: flag,
    accepts: texts,
    tracing: object({
      protocol: oneOf("http/json", "http/protobuf"),
      scope: oneOf("attempt", "run"),
      env: callback,
      configure: callback,
    }),
    spanMapper: callback,
  }),
  expected: "an agent, made with defineAgent, defineSandboxAgent or an adapter such as claudeCodeAgent()",
};

const EXPERIMENT = object({
  agent: required(AGENT),
  description: text,
  model: text,
  reasoningEffort: text,
  flags: recordOf(required(rule("a JSON value", Schema.Json))),
  labels: recordOf(rule("text or a number", Schema.Union([Schema.String, Schema.Finite]))),
  earlyExit: flag,
  evals: {
    expected: '"*", a list of eval ids or folders, or a function of the id',
    fits: (value) => value === "*" || texts.fits(value) || callback.fits(value),
  },
  ...NUMBER_RULES,
  sandbox,
  cache: flag,
});

/** Where a definition comes from, and who hears of keys that mean nothing. */
export interface Source {
  file: string;
  warn(message: string): void;
}

export function assertConfig(value: unknown, source: Source): asserts value is Config {
  check(value, CONFIG, [], source);
}

export function assertEval(value: unknown, source: Source): asserts value is EvalDef {
  refuseId(value, source);
  checkEval(value, source);
  for (const warning of translationOf(value).warnings ?? []) source.warn(warning);
}

function checkEval(value: unknown, source: Source): asserts value is EvalDef {
  check(value, EVAL, [], source);
}

export function assertExperiment(value: unknown, source: Source): asserts value is ExperimentDef {
  refuseId(value, source);
  check(value, EXPERIMENT, [], source);
}

function refuseId(value: unknown, { file }: Source): void {
  if (isRecord(value) && value.id !== undefined) {
    throw new UsageError(
      `${file}: "id" cannot be set`,
      "The file's path is the id. Remove the key, or rename the file.",
    );
  }
}

function check(value: unknown, of: Rule, path: string[], source: Source): void {
  if (value === undefined && !of.required && path.length > 0) return;
  if (!of.fits(value)) {
    const name = path.length > 0 ? `"${path.join(".")}"` : "the default export";
    const found = value === undefined ? "is missing" : `is ${clip(literal(value), 80)}`;
    throw new UsageError(`${source.file}: ${name} ${found}`, `It must be ${of.expected}.`);
  }
  if (!isRecord(value)) return;
  const { fields, each } = of;
  if (each) for (const [key, member] of Object.entries(value)) check(member, each, [...path, key], source);
  if (!fields) return;
  for (const [key, field] of Object.entries(fields)) check(value[key], field, [...path, key], source);
  for (const key of Object.keys(value).filter((name) => !Object.hasOwn(fields, name))) {
    const [closest] = nearest(key, Object.keys(fields), 1);
    source.warn(`${source.file}: unknown key "${[...path, key].join(".")}" is ignored. Did you mean "${closest}"?`);
  }
}
