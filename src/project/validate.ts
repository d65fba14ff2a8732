import * as Schema from "effect/Schema";
import type { Config, EvalDef, ExperimentDef } from "../authoring/definitions.ts";
import { translationOf } from "../authoring/translation.ts";
import { CHANNELS } from "../core/coverage.ts";
import { UsageError } from "../core/errors.ts";
import { nearest } from "../core/ids.ts";
import { isRecord } from "../core/json.ts";
import { amount, anyText, anyTexts, boolean, callable, either, object, oneOf, positive } from "../core/rules.ts";
import { rule, runSettings, text, variables, wholeBetween, type Rule } from "../core/rules.ts";
import { clip } from "../core/text.ts";
import { isSandboxSpec } from "../sandbox/spec.ts";
import { literal } from "../scoring/describe.ts";

/** A rule that may also describe what its value holds: named `fields`, or `each` value of a record. */
interface Shape extends Rule {
  required?: boolean;
  fields?: Record<string, Shape>;
  each?: Shape;
}

const required = (of: Shape): Shape => ({ ...of, required: true });
const objectOf = (fields: Record<string, Shape>): Shape => ({ ...object, fields });
const recordOf = (each: Shape): Shape => ({ ...object, each });

const { timeoutMs, maxConcurrency } = runSettings;

const sandbox: Rule = { expected: "a spec from niceeval/sandbox, such as dockerSandbox()", accepts: isSandboxSpec };
const judge = objectOf({ model: anyText, baseUrl: anyText, apiKeyEnv: anyText });

const reporters: Rule = {
  expected: 'a list of reporters, such as [JUnit("junit.xml")]',
  accepts: (value) => Array.isArray(value) && value.every(isRecord),
};

const CONFIG = objectOf({
  name: either(anyText, variables),
  sandbox,
  judge,
  reporters,
  maxConcurrency,
  timeoutMs,
  telemetry: objectOf({ host: anyText, port: wholeBetween(0, 65_535) }),
  pricing: recordOf(
    objectOf({
      inputPerMTok: required(amount),
      outputPerMTok: required(amount),
      cacheReadPerMTok: amount,
      cacheWritePerMTok: amount,
    }),
  ),
  workspace: anyText,
});

const EVAL = objectOf({
  test: required(callable),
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
    dockerfile: objectOf({ path: required(anyText), context: required(anyText) }),
    workdir: anyText,
    user: anyText,
    cpus: positive,
    memoryMb: positive,
    gpus: amount,
    network: oneOf("none", "default"),
    env: recordOf(anyText),
  }),
});

const channel = objectOf({ status: required(oneOf("complete", "partial", "unavailable")), reason: anyText });

const AGENT: Shape = {
  ...objectOf({
    name: required(text),
    kind: required(oneOf("sandbox", "remote")),
    send: required(callable),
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
  }),
  expected: "an agent, made with defineAgent, defineSandboxAgent or an adapter such as claudeCodeAgent()",
};

const EXPERIMENT = objectOf({
  agent: required(AGENT),
  description: anyText,
  model: anyText,
  reasoningEffort: anyText,
  flags: recordOf(required(rule("a JSON value", Schema.is(Schema.Json)))),
  labels: recordOf(either(anyText, rule("a number", Number.isFinite))),
  earlyExit: boolean,
  evals: {
    expected: '"*", a list of eval ids or folders, or a function of the id',
    accepts: (value) => value === "*" || anyTexts.accepts(value) || callable.accepts(value),
  },
  ...runSettings,
  sandbox,
  cache: boolean,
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

function check(value: unknown, of: Shape, path: string[], source: Source): void {
  if (value === undefined && !of.required && path.length > 0) return;
  if (!of.accepts(value)) {
    const name = path.length > 0 ? `"${path.join(".")}"` : "the default export";
    const found = value === undefined ? "is missing" : `is ${clip(literal(value), 80)}`;
    throw new UsageError(`${source.file}: ${name} ${found}`, `It must be ${of.expected}.`);
  }
  if (!isRecord(value)) return;
  const { fields, each } = of;
  if (each) for (const [key, member] of Object.entries(value)) check(member, each, [...path, key], source);
  if (!fields) return;
  for (const key of Object.keys(fields)) {
    const field = fields[key];
    if (field && (value[key] !== undefined || field.required)) check(value[key], field, [...path, key], source);
  }
  for (const key of Object.keys(value).filter((name) => !Object.hasOwn(fields, name))) {
    const [closest] = nearest(key, Object.keys(fields), 1);
    source.warn(`${source.file}: unknown key "${[...path, key].join(".")}" is ignored. Did you mean "${closest}"?`);
  }
}
