// Gets an answer of a given shape from any service. No one way of asking works everywhere.
import type { JSONSchema7 } from "@ai-sdk/provider";
import * as Effect from "effect/Effect";
import { clip } from "../core/text.ts";
import { sumUsage, type Usage } from "../core/usage.ts";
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

interface Habits {
  /** Those that the service has not refused, until one has worked. Then only that one. */
  forms: readonly Form[];
  firstAnswer?: Promise<unknown>;
}

const habitsByService = new Map<string, Habits>();

/** The first question to a service finds the form that it takes, while the others wait. */
export async function askFor<Value>(endpoint: Endpoint, query: Query<Value>, caller: Caller): Promise<Answered<Value>> {
  const id = endpoint.api + serviceId(endpoint);
  const habits = habitsByService.get(id) ?? { forms: FORMS };
  habitsByService.set(id, habits);
  if (habits.firstAnswer) {
    const resume =
      habits.forms.length > 1
        ? caller.waiter?.("the first question is finding out what the service supports", 0)
        : undefined;
    await habits.firstAnswer.finally(resume);
    return search(habits, endpoint, query, caller);
  }
  const answered = search(habits, endpoint, query, caller);
  const settled = Effect.promise(() => Promise.allSettled([answered]));
  habits.firstAnswer = Effect.runPromise(Effect.raceFirst(settled, Effect.sleep(FIRST_ANSWER_MS)));
  return answered;
}

async function search<Value>(
  habits: Habits,
  endpoint: Endpoint,
  query: Query<Value>,
  caller: Caller,
): Promise<Answered<Value>> {
  const usages: (Usage | undefined)[] = [];
  const problems: { diagnosis: Diagnosis; message: string }[] = [];
  const spent = (): Usage | undefined => (usages.length > 1 ? sumUsage(usages) : usages[0]);
  for (const form of habits.forms) {
    const outcome = await generate(endpoint, requestIn(form, query), caller);
    if (outcome.usage) usages.push(outcome.usage);
    const value = "reply" in outcome && !outcome.reply.unfinished ? valueIn(outcome.reply, form, query) : undefined;
    if (value !== undefined) {
      habits.forms = [form];
      return { value, usage: spent() };
    }
    const problem = problemOf(outcome);
    const isRefused = "failure" in outcome && refusesForm(outcome.failure);
    if (isRefused && habits.forms.length > 1) habits.forms = habits.forms.filter((each) => each !== form);
    if (!isRefused && !mayBeTheForm(outcome, problem.diagnosis)) return { ...problem, usage: spent() };
    problems.push(problem);
  }
  // A service that answered at all has not refused us for good.
  const { diagnosis = INVALID, message = "" } =
    problems.find((each) => each.diagnosis === INVALID) ?? problems[0] ?? {};
  return { diagnosis, message, usage: spent() };
}

function problemOf(outcome: Outcome): { diagnosis: Diagnosis; message: string } {
  if ("failure" in outcome) return { diagnosis: outcome.diagnosis, message: outcome.failure.message };
  const { text, calls, unfinished = INVALID } = outcome.reply;
  const said = [text, ...calls.map((call) => `${call.name}(${call.arguments})`)].filter(Boolean).join(" ");
  return { diagnosis: unfinished, message: clip(said || "the reply is empty", 300) };
}

function mayBeTheForm(outcome: Outcome, { kind, code }: Diagnosis): boolean {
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
  const bare = (written: string): string => written.replace(/\\[nrt]|[\s\\]/g, "");
  return isTool(form) || bare(user).includes(bare(json)) ? undefined : shape.read(parseJson(json));
}
