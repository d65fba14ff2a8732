import * as Schema from "effect/Schema";
import { Array as List, Finite, Literals, optionalKey as optional, String as Text, Struct } from "effect/Schema";
import type { DiffWindow } from "../core/changes.ts";
import type { StreamEvent } from "../core/events.ts";
import type { JsonValue } from "../core/json.ts";
import type { O11ySummary, StoredResult } from "../core/result.ts";
import type { TraceSpan } from "../core/trace.ts";
import type { SnapshotMeta } from "./format.ts";
import type { StoredTurn } from "./turn-records.ts";

/** Returns the value itself, with any fields that a later version added, or throws what is wrong with it. */
export type Check<T> = (value: unknown) => T;

/** The schemas cover the fields that readers compute with, and leave those that are only shown. */
function checker<T>(schema: Schema.Codec<unknown>): Check<T> {
  const decode = Schema.decodeUnknownSync(schema);
  return (value) => {
    decode(value);
    return value as T;
  };
}

const Count = Schema.Int.check(Schema.isGreaterThanOrEqualTo(0));
const Hash = Text.check(Schema.isPattern(/^[0-9a-f]{64}$/));
const Usage = Struct({ inputTokens: Finite, outputTokens: Finite, costUSD: optional(Finite) });
const Events = List(Struct({ type: Text }));
const Version = optional(Struct({ sha256: Hash, mode: Count }));
const Files = List(Struct({ path: Text, before: Version, after: Version }));

export const checkMeta: Check<SnapshotMeta> = checker(
  Struct({
    producer: Struct({ name: Text }),
    experimentId: Text,
    agent: Text,
    model: optional(Text),
    startedAt: Text,
    completedAt: optional(Text),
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

export const checkResult: Check<StoredResult> = checker(
  Struct({
    id: Text,
    verdict: Literals(["passed", "failed", "errored", "skipped"]),
    attempt: Count,
    durationMs: Finite,
    locator: optional(Text),
    assertions: List(Struct({ name: Text, outcome: Literals(["passed", "failed", "unavailable"]) })),
    usage: optional(Usage),
    estimatedCostUSD: optional(Finite),
    judgeCostUSD: optional(Finite),
    error: optional(Struct({ code: Text, message: Text, phase: Text })),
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
  List(Struct({ window: Text, changes: Schema.Record(Text, Struct({ status: Text })) })),
);

export const checkTurns: Check<StoredTurn[]> = checker(
  List(
    Struct({
      label: Text,
      input: Struct({ text: Text }),
      events: Schema.Union([Struct({ from: Count, count: Count }), Events]),
      changes: optional(Struct({ files: Files })),
      setupChanges: optional(Files),
    }),
  ),
);
