import * as Schema from "effect/Schema";
import { Array as List, Finite, Literals, optionalKey as optional, String as Text, Struct } from "effect/Schema";
import type { DiffWindow } from "../core/changes.ts";
import type { StreamEvent } from "../core/events.ts";
import type { JsonValue } from "../core/json.ts";
import type { O11ySummary, StoredResult } from "../core/result.ts";
import type { TraceSpan } from "../core/trace.ts";
import type { SnapshotMeta, StoredPlan } from "./format.ts";
import type { StoredTurn } from "./turn-records.ts";

/** Returns the value itself, with any fields that a later version added, or throws what is wrong with it. */
export type Check<T> = (value: unknown) => T;

/** The schemas cover what a reader computes with or lays out, so that damage is named here and crashes nothing later. */
export function checker<T>(schema: Schema.Codec<unknown>): Check<T> {
  // Made on first use, since most commands need few of them.
  let decode: Check<unknown> | undefined;
  return (value) => {
    (decode ??= Schema.decodeUnknownSync(schema))(value);
    return value as T;
  };
}

const Count = Schema.Int.check(Schema.isGreaterThanOrEqualTo(0));
const Hash = Text.check(Schema.isPattern(/^[0-9a-f]{64}$/));
const Texts = List(Text);
const Dictionary = Schema.Record(Text, Schema.Unknown);
const place = { file: Text, line: Finite };
const Place = optional(Struct({ ...place, callers: optional(List(Struct(place))) }));
const texts = (...names: string[]) => Object.fromEntries(names.map((name) => [name, Text]));
const optionalTexts = (...names: string[]) => Object.fromEntries(names.map((name) => [name, optional(Text)]));

const Usage = Struct({
  inputTokens: Finite,
  outputTokens: Finite,
  cacheReadTokens: optional(Finite),
  cacheWriteTokens: optional(Finite),
  costUSD: optional(Finite),
});

const EVENT_FIELDS: Record<StreamEvent["type"], Schema.Struct.Fields & Record<string, Schema.Codec<unknown>>> = {
  message: { text: Text, loc: Place },
  "action.called": texts("callId", "name"),
  "action.result": texts("callId", "status"),
  "skill.loaded": texts("skill"),
  "subagent.called": texts("callId", "name"),
  "subagent.completed": texts("callId", "status"),
  "input.requested": { request: Dictionary },
  thinking: texts("text"),
  compaction: {},
  error: texts("message"),
};

const LaterEvent = Struct({ type: Text.check(Schema.makeFilter((type) => !Object.hasOwn(EVENT_FIELDS, type))) });
const Events = List(
  Schema.Union([
    ...Object.entries(EVENT_FIELDS).map(([type, fields]) => Struct({ type: Schema.Literal(type), ...fields })),
    LaterEvent,
  ]),
);

const question = { instructions: Text, data: Schema.Record(Text, Text) };

export const Question = Schema.Union([
  Struct({ ...question, choices: Schema.Record(Text, Finite) }),
  Struct({ ...question, criteria: List(Struct({ criterion: Text, weight: Finite })) }),
]);

const Failure = optional(
  Struct({ ...texts("code", "message", "phase"), loc: Place, cause: optional(Struct({ message: Text })) }),
);

const assertion = {
  question: optional(Question),
  costLimit: optional(Struct({ usd: Finite, turns: Texts })),
  name: Text,
  detail: optional(Text),
  groupPath: optional(Texts),
  loc: Place,
  judge: optional(Struct({ reasoning: Text, criteria: optional(List(Struct({ criterion: Text, score: Finite }))) })),
};

const Assertion = Schema.Union([
  Struct({
    ...assertion,
    outcome: Literals(["passed", "failed"]),
    score: Finite,
    ...optionalTexts("expected", "received", "evidence"),
    differences: optional(List(Struct({ at: Text, ...optionalTexts("expected", "received") }))),
  }),
  Struct({ ...assertion, outcome: Schema.Literal("unavailable"), reason: Text }),
]);

const TimingNodes: Schema.Codec<unknown> = List(
  Struct({
    label: Text,
    durationMs: Finite,
    waitedMs: optional(Finite),
    children: optional(Schema.suspend(() => TimingNodes)),
  }),
);

const Version = optional(Struct({ sha256: Hash, mode: Count }));
const Files = List(Struct({ path: Text, before: Version, after: Version }));

export const checkMeta: Check<SnapshotMeta> = checker(
  Struct({
    producer: Struct({ name: Text }),
    experimentId: Text,
    agent: Text,
    model: optional(Text),
    startedAt: Text,
    sequence: optional(Finite),
    completedAt: optional(Text),
    attemptCount: optional(Count),
    knownEvalIds: optional(List(Text)),
    experiment: optional(
      Struct({
        runs: Count,
        selectedEvalIds: optional(List(Text)),
        shard: optional(Struct({ index: Count, count: Count, plan: Text })),
      }),
    ),
  }),
);

export const checkPlan: Check<StoredPlan> = checker(
  Struct({
    inputs: Text,
    evals: Texts,
    unloaded: optional(Texts),
    places: List(Struct({ eval: Text, attempt: Count, action: Text, ...optionalTexts("standIn", "outOfDate") })),
    unselected: optional(Struct({ current: Texts, outOfDate: Texts })),
    stop: optional(
      Struct({
        complete: Text,
        rule: optional(Struct({ version: Count, margin: Finite, evals: Texts, baseline: Text, attempts: Texts })),
      }),
    ),
  }),
);

export const checkResult: Check<StoredResult> = checker(
  Struct({
    id: Text,
    verdict: Literals(["passed", "failed", "errored", "skipped"]),
    attempt: Count,
    durationMs: Finite,
    ...optionalTexts("locator", "description", "startedAt", "skipReason", "replayOf"),
    tags: optional(Texts),
    inputs: optional(Struct({ parts: Dictionary })),
    assertions: List(Assertion),
    tests: optional(List(Struct({ ...texts("name", "status"), ...optionalTexts("goal", "message") }))),
    serviceLogs: optional(List(Struct(texts("service", "state", "log")))),
    refusedRequests: optional(List(Struct({ host: Text, port: Count, count: Count }))),
    metrics: optional(List(Struct({ name: Text, value: Finite, better: optional(Literals(["higher", "lower"])) }))),
    usage: optional(Usage),
    estimatedCostUSD: optional(Finite),
    judgeCostUSD: optional(Finite),
    original: optional(
      Struct({
        usage: optional(Usage),
        costUSD: optional(Finite),
        durationMs: Finite,
        turnMs: optional(Schema.Record(Text, Finite)),
      }),
    ),
    userCostUSD: optional(Finite),
    userSteps: optional(List(Struct({ ...texts("turn", "brief", "reasons", "model"), message: optional(Text) }))),
    restarts: optional(Count),
    restartCostUSD: optional(Finite),
    error: Failure,
    laterError: Failure,
    diagnostics: optional(List(Struct(texts("code", "level", "message")))),
    phases: optional(List(Struct({ name: Text, durationMs: Finite, children: optional(TimingNodes) }))),
    sandbox: optional(Struct({ provider: Text })),
    artifactBase: optional(Text),
  }),
);

export const checkEvents: Check<StreamEvent[]> = checker(Events);
export const checkTrace: Check<TraceSpan[]> = checker(List(Struct({ name: Text, startMs: Finite, endMs: Finite })));
export const checkO11y: Check<O11ySummary> = checker(Struct({ totalToolCalls: Finite }));
export const checkJson: Check<JsonValue> = checker(Schema.Unknown);
export const checkSource: Check<{ content: string }> = checker(Struct({ content: Text }));
export const checkSourceList: Check<{ path: string; sha256: string }[]> = checker(
  List(Struct({ path: Text, sha256: Hash })),
);

export const checkDiff: Check<DiffWindow[]> = checker(
  List(
    Struct({
      window: Text,
      changes: Schema.Record(Text, Struct({ status: Text, ...optionalTexts("before", "after") })),
    }),
  ),
);

export const checkTurns: Check<StoredTurn[]> = checker(
  List(
    Struct({
      label: Text,
      input: Struct({ text: Text, files: optional(List(Struct(texts("mimeType", "dataBase64")))) }),
      events: Schema.Union([Struct({ from: Count, count: Count }), Events]),
      changes: optional(Struct({ files: Files })),
      setupChanges: optional(Files),
    }),
  ),
);
