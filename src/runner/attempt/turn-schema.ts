import * as Schema from "effect/Schema";
import { Fault } from "../../core/errors.ts";
import { isRecord } from "../../core/json.ts";
import { clip } from "../../core/text.ts";
import type { Turn } from "../../core/turn.ts";
import { literal } from "../../scoring/describe.ts";

const amount = Schema.Finite.check(Schema.isGreaterThanOrEqualTo(0));
const maybe = Schema.optional;

const isUsage = Schema.is(
  Schema.Struct({
    inputTokens: amount,
    outputTokens: amount,
    cacheReadTokens: maybe(amount),
    cacheWriteTokens: maybe(amount),
    requests: maybe(amount),
    costUSD: maybe(amount),
  }),
);

const isCoverage = Schema.is(
  Schema.Record(
    Schema.String,
    Schema.UndefinedOr(Schema.Struct({ status: Schema.Literals(["complete", "partial", "unavailable"]) })),
  ),
);

/** The text fields that assertions rely on, by event type. */
const TEXT_FIELDS: Record<string, string[]> = {
  message: ["role", "text"],
  "action.called": ["callId", "name"],
  "action.result": ["callId", "status"],
  "skill.loaded": ["skill"],
  "subagent.called": ["callId", "name"],
  "subagent.completed": ["callId", "status"],
  "input.requested": [],
  thinking: ["text"],
  compaction: [],
  error: ["message"],
};

/** A malformed event could slip past an assertion such as `notCalledTool`, so it is an error. */
export function assertTurn(turn: unknown, agent: string): asserts turn is Turn {
  const problem = problemIn(turn);
  if (problem === undefined) return;
  throw new Fault(`the agent "${agent}" returned a turn that is not valid: ${problem}`, {
    code: "invalid-turn",
    blame: "infrastructure",
  });
}

function problemIn(turn: unknown): string | undefined {
  const wrong = (name: string, value: unknown, expected: string): string =>
    `${name} is ${clip(literal(value), 200)}, and must be ${expected}`;
  if (!isRecord(turn)) return wrong("it", turn, '{ events: [...], status: "completed" }');
  const { status, events, usage, coverage } = turn;
  if (status !== "completed" && status !== "failed" && status !== "waiting") {
    return wrong("status", status, '"completed", "failed" or "waiting"');
  }
  if (usage !== undefined && !isUsage(usage))
    return wrong("usage", usage, "{ inputTokens, outputTokens }, numbers from 0");
  if (coverage !== undefined && !isCoverage(coverage))
    return wrong("coverage", coverage, "like { actions: { status } }");
  if (!Array.isArray(events)) return wrong("events", events, "a list");
  for (const [index, event] of events.entries()) {
    const expected = expectedOf(event);
    if (expected) return wrong(`events[${index}]`, event, expected);
  }
  return undefined;
}

function expectedOf(event: unknown): string | undefined {
  const type = isRecord(event) ? String(event.type) : "";
  if (!isRecord(event) || !Object.hasOwn(TEXT_FIELDS, type))
    return `an event whose type is one of ${Object.keys(TEXT_FIELDS).join(", ")}`;
  if (type === "input.requested" && !isRecord(event.request)) return "an event with a request";
  const missing = TEXT_FIELDS[type]?.find((field) => typeof event[field] !== "string");
  return missing && `an event with text in "${missing}"`;
}
