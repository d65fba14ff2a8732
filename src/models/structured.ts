// Gets an answer of a given shape from any service. No one way of asking works everywhere.
import type { JSONSchema7 } from "@ai-sdk/provider";
import * as Effect from "effect/Effect";
import { isRecord } from "../core/json.ts";
import { clip } from "../core/text.ts";
import { usageOfTries, type Usage } from "../core/usage.ts";
import { parseJson } from "../core/wire.ts";
import { generate, type Caller, type Outcome, type Request } from "./client.ts";
import { serviceId, type Endpoint } from "./endpoint.ts";
import { refusesForm, type Diagnosis } from "./failure.ts";
import type { Reply } from "./reply.ts";

export interface Shape<Value> {
  name: string;
  description: string;
  /** Some services refuse numeric bounds and enums of numbers, so `read` checks those. */
  schema: JSONSchema7;
  /** Undefined for an answer that is not valid. */
  read(answer: unknown): Value | undefined;
}

export interface Query<Value> {
  system: string;
  /** It may hold text that is not trusted. */
  user: string;
  shape: Shape<Value>;
}

export type Answered<Value> = { usage?: Usage } & ({ value: Value } | { diagnosis: Diagnosis; message: string });

/** In the order in which they are tried. */
const FORMS = ["schema", "forced-tool", "tool", "json"] as const;

type Form = (typeof FORMS)[number];

/** Refusals come at once. A reply that is slower than this should not hold up the other questions. */
const FIRST_ANSWER_MS = 10_000;

const INVALID: Diagnosis = { kind: "request", code: "invalid", advice: "gave no valid answer" };

const CUT_PROMPT: Diagnosis = { kind: "request", code: "too-long", advice: "sent more than the model takes" };

/** Trying another form after an invalid answer is paid for. Each valid answer earns one such try back. */
const SPARE_TRIES = 6;

/** What this run has learnt of one service. */
interface KnownForms {
  /** Those that it has not refused, the likeliest first. */
  forms: Form[];
  hasAnswered: boolean;
  spareTries: number;
  firstAnswer?: Promise<unknown>;
  isFirstOver?: boolean;
}

type Problem = { diagnosis: Diagnosis; message: string };

const knownFormsByService = new Map<string, KnownForms>();

/** The first question to a service finds the form that it takes, while the others wait. */
export async function askFor<Value>(endpoint: Endpoint, query: Query<Value>, caller: Caller): Promise<Answered<Value>> {
  const id = endpoint.api + serviceId(endpoint);
  const known = knownFormsByService.get(id) ?? { forms: [...FORMS], hasAnswered: false, spareTries: SPARE_TRIES };
  knownFormsByService.set(id, known);
  if (known.firstAnswer) {
    const reason = "the first question is finding out what the service supports";
    await known.firstAnswer.finally(known.isFirstOver ? undefined : caller.waiter?.(reason, 0));
    return tryForms(known, endpoint, query, caller);
  }
  const answered = tryForms(known, endpoint, query, caller).finally(() => (known.isFirstOver = true));
  const settled = Effect.promise(() => Promise.allSettled([answered]));
  known.firstAnswer = Effect.runPromise(Effect.raceFirst(settled, Effect.sleep(FIRST_ANSWER_MS)));
  return answered;
}

async function tryForms<Value>(
  known: KnownForms,
  endpoint: Endpoint,
  query: Query<Value>,
  caller: Caller,
): Promise<Answered<Value>> {
  const [usages, problems, tried]: [Usage[], Problem[], Form[]] = [[], [], []];
  const isFirstQuestion = !known.isFirstOver;
  for (let form; (form = known.forms.find((each) => !tried.includes(each))); tried.push(form)) {
    const isSpare = !isFirstQuestion && problems.at(-1)?.diagnosis.kind === "request";
    if (isSpare && known.spareTries === 0) break;
    if (isSpare) known.spareTries--;
    const outcome = await generate(endpoint, requestIn(form, query), caller);
    if (outcome.usage) usages.push(outcome.usage);
    const problem = problemOf(outcome);
    const value = "reply" in outcome && problem.diagnosis === INVALID ? valueIn(outcome.reply, form, query) : undefined;
    const isRefused = "failure" in outcome && refusesForm(outcome.failure);
    learn(known, form, value !== undefined ? "works" : isRefused ? "refused" : "unclear");
    if (value !== undefined) return { value, usage: usageOfTries(usages) };
    if (!isRefused && !mayBeWrongForm(outcome, problem.diagnosis)) return { ...problem, usage: usageOfTries(usages) };
    problems.push(problem);
  }
  // A service that has answered before is not given up over one refusal.
  const ofKind = (kind: Diagnosis["kind"]): Problem | undefined =>
    problems.find(({ diagnosis }) => diagnosis.kind === kind);
  const { diagnosis = INVALID, message = "" } = ofKind("request") ?? ofKind("unknown") ?? problems[0] ?? {};
  const kind = known.hasAnswered && diagnosis.kind === "lasting" ? "unknown" : diagnosis.kind;
  return { diagnosis: { ...diagnosis, kind }, message, usage: usageOfTries(usages) };
}

/** Until one works, a form that did not goes to the back, so that each gets its turn. */
function learn(known: KnownForms, form: Form, finding: "works" | "refused" | "unclear"): void {
  const others = known.forms.filter((each) => each !== form);
  if (finding === "works") {
    const spareTries = Math.min(known.spareTries + 1, SPARE_TRIES);
    Object.assign(known, { forms: [form, ...others], hasAnswered: true, spareTries });
  } else if (!known.hasAnswered && finding === "refused" && others.length > 0) known.forms = others;
  else if (!known.hasAnswered && known.spareTries === 0) known.forms = [...others, form];
}

/** What went wrong, supposing that the outcome has no valid answer. The caller checks that. */
function problemOf(outcome: Outcome): Problem {
  if ("failure" in outcome) return { diagnosis: outcome.diagnosis, message: outcome.failure.message };
  const { text, calls, isPromptCut, unfinished = isPromptCut ? CUT_PROMPT : INVALID } = outcome.reply;
  const said = [text, ...calls.map((call) => `${call.name}(${call.arguments})`)].filter(Boolean).join(" ");
  return { diagnosis: unfinished, message: clip(said || "the reply is empty", 300) };
}

function mayBeWrongForm(outcome: Outcome, { kind, code }: Diagnosis): boolean {
  return "reply" in outcome
    ? code === "invalid" || code === "malformed"
    : kind === "unknown" && outcome.failure.status !== 200;
}

const isTool = (form: Form): boolean => form === "forced-tool" || form === "tool";

function requestIn(form: Form, { system, user, shape: { name, description, schema } }: Query<unknown>): Request {
  // The schema is in the prompt too, for a service that drops it from the request.
  const how = isTool(form)
    ? `Answer with exactly one call of ${name}.`
    : `Answer with one JSON object and nothing else. ${description} It must fit this schema: ${JSON.stringify(schema)}`;
  const prompt: Request["prompt"] = [
    { role: "system", content: `${system} ${how}` },
    { role: "user", content: [{ type: "text", text: user }] },
  ];
  if (!isTool(form)) return { prompt, responseFormat: { type: "json", ...(form === "schema" && { name, schema }) } };
  const tools: Request["tools"] = [{ type: "function", name, description, inputSchema: schema }];
  return { prompt, tools, toolChoice: form === "forced-tool" ? { type: "tool", toolName: name } : undefined };
}

/** Prose never counts, and nor does an object that the question itself holds, since the text in it may have planted one. */
function valueIn<Value>({ text, calls }: Reply, form: Form, { shape, user }: Query<Value>): Value | undefined {
  const [call] = calls;
  if (call) return calls.length === 1 && call.name === shape.name ? shape.read(parseJson(call.arguments)) : undefined;
  const json = text.trim().replace(/^```(?:json)?(.*)```$/s, "$1");
  const answer = isTool(form) ? undefined : parseJson(json);
  return isRecord(answer) && !isQuoted(answer, user) ? shape.read(answer) : undefined;
}

/** Whether the text holds each of the answer's fields with its value, in any order, layout or escaping. */
function isQuoted(answer: object, text: string): boolean {
  const bare = (written: string): string => written.replace(/\\[nrt]|[\s\\"']/g, "");
  const fields = (value: unknown, key = ""): string[] =>
    typeof value === "object" && value !== null
      ? Object.entries(value).flatMap(([name, member]) => fields(member, name))
      : [bare(`${key}:${String(value)}`)];
  const whole = bare(text);
  return fields(answer).every((field) => whole.includes(field));
}
