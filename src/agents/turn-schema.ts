import * as Schema from "effect/Schema";
import { Fault } from "../core/errors.ts";
import type { StreamEvent } from "../core/events.ts";
import { isRecord } from "../core/json.ts";
import { amount, anyText, object, oneOf, rule } from "../core/rules.ts";
import { firstWrong, objectOf, recordOf, type Shape } from "../core/schema.ts";
import { clip } from "../core/text.ts";
import type { Turn } from "../core/turn.ts";
import { literal } from "../scoring/describe.ts";

const usage = objectOf(
  {
    inputTokens: amount,
    outputTokens: amount,
    cacheReadTokens: amount,
    cacheWriteTokens: amount,
    requests: amount,
    costUSD: amount,
  },
  ["inputTokens", "outputTokens"],
);

const channel = objectOf({ status: oneOf("complete", "partial", "unavailable") }, ["status"]);

const TURN = objectOf(
  {
    status: rule('"completed", "failed" or "waiting"', oneOf("completed", "failed", "waiting").accepts),
    usage: rule("{ inputTokens, outputTokens }, numbers from 0", usage.accepts),
    coverage: rule("like { actions: { status } }", recordOf(channel).accepts),
    events: rule("a list", Array.isArray),
  },
  ["status", "events"],
  '{ events: [...], status: "completed" }',
);

function withText(...keys: string[]): Shape {
  return objectOf(
    Object.fromEntries(keys.map((key) => [key, rule(`an event with text in "${key}"`, anyText.accepts)])),
    keys,
  );
}

/** The fields that assertions rely on. */
const EVENTS: Record<string, Shape> = {
  message: withText("role", "text"),
  "action.called": withText("callId", "name"),
  "action.result": withText("callId", "status"),
  "skill.loaded": withText("skill"),
  "subagent.called": withText("callId", "name"),
  "subagent.completed": withText("callId", "status"),
  "input.requested": objectOf({ request: rule("an event with a request", object.accepts) }, ["request"]),
  thinking: withText("text"),
  compaction: withText("type"),
  error: withText("message"),
} satisfies Record<StreamEvent["type"], Shape>;

const TYPES = Object.keys(EVENTS);
const hasType = Schema.is(Schema.Struct({ type: Schema.Literals(TYPES) }));

/** A malformed event could slip past an assertion such as `notCalledTool`, so it is an error. */
export function assertTurn(turn: unknown, agent: string): asserts turn is Turn {
  const refuse = (name: string, value: unknown, expected: string): never => {
    const problem = `${name} is ${clip(literal(value), 200)}, and must be ${expected}`;
    throw new Fault(`the agent "${agent}" returned a turn that is not valid: ${problem}`, {
      code: "invalid-turn",
    });
  };
  const wrong = firstWrong(turn, TURN);
  if (wrong) refuse(wrong.path[0] ?? "it", wrong.value, wrong.expected);
  const events = isRecord(turn) && Array.isArray(turn.events) ? turn.events : [];
  for (const [index, event] of events.entries()) {
    const fields = hasType(event) ? EVENTS[event.type] : undefined;
    const expected = fields ? firstWrong(event, fields)?.expected : `an event whose type is one of ${TYPES.join(", ")}`;
    if (expected) refuse(`events[${index}]`, event, expected);
  }
}
