import type { ToolCall } from "../core/calls.ts";
import { assistantTexts, type StreamEvent } from "../core/events.ts";
import type { AssertionResult } from "../core/result.ts";
import { text as someName } from "../core/rules.ts";
import { contains, sameText } from "../core/search.ts";
import { clip, plural } from "../core/text.ts";
import { sumKnown, sumUsage } from "../core/usage.ts";
import {
  ceiling,
  EVENT_MATCH,
  eventType,
  eventTypes,
  requireArgument,
  requireMatch,
  requireSearch,
  SUBAGENT_MATCH,
  TOOL_MATCH,
  toolNames,
} from "./arguments.ts";
import type { Unavailable } from "./assertion.ts";
import { subagentCallsIn, toolCallsIn } from "./calls.ts";
import { TURN_FAILED } from "./coverage.ts";
import { deepEqual } from "./deep-equal.ts";
import { describeReceived, literal } from "./describe.ts";
import { differencesOf } from "./differences.ts";
import { schemaProblem } from "./schema-match.ts";
import { scopedCheck, type Finding, type Scope, type ScopedCheck } from "./scope.ts";
import { hasName, subagentFits, toolFit, type SubagentMatch, type ToolMatch } from "./tool-match.ts";

type EventType = StreamEvent["type"];

const MAX_LISTED = 20;

/** Something must be there. Having seen it settles the matter. */
function presence(holds: boolean, expected: string, received: () => string): Finding {
  return { holds, settled: holds, expected, received };
}

/** Something must not be there. Having seen it settles the matter. */
function absence(holds: boolean, expected: string, received: () => string): Finding {
  return { holds, settled: !holds, expected, received };
}

/** An exact count is settled only once it is exceeded: unseen evidence may hold one more. */
function counted(found: number, count: number | undefined, what: string, received: () => string): Finding {
  if (count === undefined) return presence(found > 0, `at least one ${what}`, received);
  return { holds: found === count, settled: found > count, expected: `exactly ${count} × ${what}`, received };
}

function list(items: readonly string[], none: string): string {
  const more = items.length > MAX_LISTED ? [`and ${items.length - MAX_LISTED} more`] : [];
  return items.length === 0 ? none : [...items.slice(0, MAX_LISTED), ...more].join("\n");
}

function listCalls(calls: readonly ToolCall[]): string {
  const describe = ({ originalName, name, input, status }: ToolCall): string =>
    `${originalName ?? name}(${clip(literal(input), 160)})${status === "completed" ? "" : ` ${status}`}`;
  return list(calls.map(describe), "no tool calls");
}

const listTypes = (events: readonly StreamEvent[]): string => clip(events.map(({ type }) => type).join(" → "), 2000);

const callOf = (name: string, match: ToolMatch | SubagentMatch = {}): string => {
  const { count: _count, ...filter } = match;
  return `call of ${name}${Object.keys(filter).length > 0 ? ` with ${literal(filter)}` : ""}`;
};

function isSubsequence<Item, Wanted>(
  items: readonly Item[],
  wanted: readonly Wanted[],
  fits: (item: Item, wanted: Wanted) => boolean,
): boolean {
  const remaining = wanted.toReversed();
  for (const item of items) {
    const next = remaining.at(-1);
    if (next !== undefined && fits(item, next)) remaining.pop();
  }
  return remaining.length === 0;
}

function isParked({ events }: Scope): boolean {
  return events.findLast(({ type }) => type !== "thinking" && type !== "compaction")?.type === "input.requested";
}

function describeStatus(scope: Scope): string {
  const turn = scope.turns.at(-1);
  if (turn?.status !== "failed") return isParked(scope) ? "waiting for input" : (turn?.status ?? "no turn");
  const error = turn.events.findLast((event) => event.type === "error");
  return error ? `failed: ${clip(error.message, 2000)}` : "failed";
}

/** An agent that cannot see a command's exit code can still vouch for a scope in which it ran none. */
function channelOfFailures({ events }: Scope): "shellStatus" | "actions" {
  return events.some((event) => event.type === "action.called" && event.tool === "shell") ? "shellStatus" : "actions";
}

function unknownAmount(reason: string, detail: string): Unavailable {
  return { reason, detail, code: "evidence-unavailable" };
}

function partialList(calls: readonly ToolCall[]): Unavailable {
  const reason = "only the start of a list matches: give the whole list, or a predicate";
  return { reason, detail: listCalls(calls), code: "partial-list-match" };
}

export const scopedChecks = {
  succeeded: (): ScopedCheck =>
    scopedCheck("succeeded", "status", (scope) => ({
      holds: scope.turns.at(-1)?.status !== "failed" && !isParked(scope),
      settled: false,
      expected: "a completed turn",
      received: () => describeStatus(scope),
    })),

  parked: (): ScopedCheck =>
    scopedCheck("parked", "status", (scope) => ({
      holds: isParked(scope),
      settled: false,
      expected: "waiting for input",
      received: () => describeStatus(scope),
    })),

  messageIncludes: (wanted: string | RegExp): ScopedCheck => {
    requireSearch("messageIncludes", wanted);
    return scopedCheck(`messageIncludes(${String(wanted)})`, "messages", ({ events }) => {
      const text = assistantTexts(events).join("\n");
      return presence(
        contains(text, wanted),
        `a message with ${literal(wanted)}`,
        () => describeReceived(text).received,
      );
    });
  },

  calledTool: (name: string, match?: ToolMatch): ScopedCheck => {
    requireArgument("calledTool", name, someName);
    requireMatch("calledTool", match, TOOL_MATCH);
    return scopedCheck(`calledTool(${name})`, "actions", ({ turns }) => {
      const calls = toolCallsIn(turns);
      const fits = calls.map((call) => toolFit(call, name, match));
      const found = fits.filter((fit) => fit === "whole").length;
      const doubtful = calls.filter((_call, index) => fits[index] === "start");
      const finding = counted(found, match?.count, callOf(name, match), () => listCalls(calls));
      const mayMatter = doubtful.length > 0 && !finding.settled && found + doubtful.length >= (match?.count ?? 1);
      return mayMatter ? partialList(doubtful) : finding;
    });
  },

  notCalledTool: (name: string, match?: ToolMatch): ScopedCheck => {
    requireArgument("notCalledTool", name, someName);
    requireMatch("notCalledTool", match, TOOL_MATCH);
    return scopedCheck(`notCalledTool(${name})`, "actions", ({ turns }) => {
      const found = toolCallsIn(turns).filter((call) => toolFit(call, name, match) !== "none");
      return absence(found.length === 0, `no ${callOf(name, match)}`, () => listCalls(found));
    });
  },

  toolOrder: (names: readonly string[]): ScopedCheck => {
    requireArgument("toolOrder", names, toolNames);
    return scopedCheck(`toolOrder(${names.join("→")})`, "actions", ({ turns }) => {
      const calls = toolCallsIn(turns);
      return presence(isSubsequence(calls, names, hasName), names.join(" → "), () => listCalls(calls));
    });
  },

  usedNoTools: (): ScopedCheck =>
    scopedCheck("usedNoTools", "actions", ({ turns }) => {
      const calls = toolCallsIn(turns);
      return absence(calls.length === 0, "no tool calls", () => listCalls(calls));
    }),

  maxToolCalls: (limit: number): ScopedCheck => {
    requireArgument("maxToolCalls", limit, ceiling);
    return scopedCheck(`maxToolCalls(${limit})`, "actions", ({ turns }) => {
      const { length } = toolCallsIn(turns);
      return absence(length <= limit, `at most ${plural(limit, "tool call")}`, () => plural(length, "tool call"));
    });
  },

  noFailedActions: (): ScopedCheck =>
    scopedCheck("noFailedActions", channelOfFailures, ({ turns }) => {
      const tools = toolCallsIn(turns).filter(({ status }) => status === "failed");
      const subagents = subagentCallsIn(turns).filter(({ status }) => status === "failed");
      const received = (): string =>
        [...(tools.length > 0 ? [listCalls(tools)] : []), ...subagents.map(({ name }) => `${name} failed`)].join("\n");
      return absence(tools.length + subagents.length === 0, "no failed tool or subagent", received);
    }),

  noFailedShellCommands: (): ScopedCheck =>
    scopedCheck("noFailedShellCommands", "shellStatus", ({ turns }) => {
      const failed = toolCallsIn(turns).filter(({ name, status }) => name === "shell" && status === "failed");
      return absence(failed.length === 0, "no failed shell command", () => listCalls(failed));
    }),

  calledSubagent: (name: string, match?: SubagentMatch): ScopedCheck => {
    requireArgument("calledSubagent", name, someName);
    requireMatch("calledSubagent", match, SUBAGENT_MATCH);
    return scopedCheck(`calledSubagent(${name})`, "actions", ({ turns }) => {
      const calls = subagentCallsIn(turns);
      const found = calls.filter((call) => subagentFits(call, name, match)).length;
      const described = (): string[] => calls.map((call) => `${call.name} ${call.status}`);
      return counted(found, match?.count, callOf(name, match), () => list(described(), "no subagent calls"));
    });
  },

  loadedSkill: (skill: string): ScopedCheck => {
    requireArgument("loadedSkill", skill, someName);
    return scopedCheck(`loadedSkill(${skill})`, "events", ({ events }) => {
      const loaded = events.flatMap((event) => (event.type === "skill.loaded" ? [event.skill] : []));
      return presence(
        loaded.some((name) => sameText(name, skill)),
        `the skill ${skill}`,
        () => list(loaded, "no skill was loaded"),
      );
    });
  },

  event: (type: EventType, match?: { count?: number }): ScopedCheck => {
    requireArgument("event", type, eventType);
    requireMatch("event", match, EVENT_MATCH);
    return scopedCheck(`event(${type})`, "events", ({ events }) => {
      const found = events.filter((event) => event.type === type).length;
      return counted(found, match?.count, `${type} event`, () => plural(found, `${type} event`));
    });
  },

  notEvent: (type: EventType): ScopedCheck => {
    requireArgument("notEvent", type, eventType);
    return scopedCheck(`notEvent(${type})`, "events", ({ events }) => {
      const found = events.filter((event) => event.type === type).length;
      return absence(found === 0, `no ${type} event`, () => plural(found, `${type} event`));
    });
  },

  eventOrder: (types: readonly EventType[]): ScopedCheck => {
    requireArgument("eventOrder", types, eventTypes);
    return scopedCheck(`eventOrder(${types.join("→")})`, "events", ({ events }) => {
      const holds = isSubsequence(events, types, (event, type) => event.type === type);
      return presence(holds, types.join(" → "), () => listTypes(events));
    });
  },

  eventsSatisfy: (label: string, predicate: (events: readonly StreamEvent[]) => unknown): ScopedCheck => {
    if (typeof label !== "string" || label.trim() === "" || typeof predicate !== "function") {
      throw new TypeError("eventsSatisfy() takes a label that is not blank, and then a function");
    }
    return scopedCheck(label, "events", async ({ events }) =>
      presence(Boolean(await predicate(events)), label, () => listTypes(events)),
    );
  },

  maxTokens: (limit: number): ScopedCheck => {
    requireArgument("maxTokens", limit, ceiling);
    return scopedCheck(`maxTokens(${limit})`, "usage", ({ turns }) => {
      const usage = sumUsage(turns.map((turn) => turn.usage));
      if (!usage && turns.length > 0) return unknownAmount("usage-unknown", "No turn of the agent reported `usage`.");
      const tokens = usage ? usage.inputTokens + usage.outputTokens : 0;
      return absence(tokens <= limit, `at most ${plural(limit, "token")}`, () => plural(tokens, "token"));
    });
  },

  maxCost: (limitUSD: number): ScopedCheck => {
    requireArgument("maxCost", limitUSD, ceiling);
    const check = scopedCheck(`maxCost(${limitUSD})`, "usage", ({ turns }) => {
      const known = sumKnown(turns.map((turn) => turn.costUSD));
      // Sums of decimals drift: 0.1 + 0.2 must not exceed 0.3.
      const cost = Number((known ?? 0).toFixed(10));
      const hasGap = turns.some((turn) => turn.costUSD === undefined && (turn.usage || known === undefined));
      if (hasGap && cost <= limitUSD) {
        return unknownAmount("cost-unknown", "Have the agent report `usage.costUSD`, or add its model to `pricing`.");
      }
      return absence(cost <= limitUSD, `at most $${limitUSD}`, () => `$${cost}`);
    });
    return (scope) => {
      const { evaluate, ...heading } = check(scope);
      const costLimit = (): AssertionResult["costLimit"] => ({
        usd: limitUSD,
        turns: scope().turns.map(({ label }) => label),
      });
      return { ...heading, evaluate: async () => ({ ...(await evaluate()), costLimit: costLimit() }) };
    };
  },

  maxDuration: (limitMs: number): ScopedCheck => {
    requireArgument("maxDuration", limitMs, ceiling);
    return scopedCheck(`maxDuration(${limitMs})`, "status", ({ turns }) => {
      const tookMs = sumKnown(turns.map((turn) => turn.agentMs)) ?? 0;
      const finding = absence(tookMs <= limitMs, `at most ${limitMs} ms`, () => `${tookMs} ms`);
      if (finding.settled) return finding;
      // A crash may be quick, and says nothing of how long the work takes.
      if (turns.some(({ status }) => status === "failed")) return { reason: TURN_FAILED, code: "turn-failed" };
      return turns.some(({ agentMs }) => agentMs === undefined)
        ? unknownAmount("duration-unknown", "The record does not say how long its turns took. Run the agent again.")
        : { ...finding, settled: true };
    });
  },

  outputEquals: (expected: unknown): ScopedCheck =>
    scopedCheck("outputEquals", "data", ({ turns }) => {
      const data = turns.at(-1)?.data;
      const holds = deepEqual(data, expected);
      const values = { expected: literal(expected), received: () => literal(data) };
      return { holds, settled: data !== undefined, ...values, differences: differencesOf(expected, data) };
    }),

  outputMatches: (schema: unknown): ScopedCheck =>
    scopedCheck("outputMatches", "data", async ({ turns }) => {
      const data = turns.at(-1)?.data;
      const problem = await schemaProblem(schema, data);
      return {
        holds: problem === undefined,
        settled: data !== undefined,
        expected: "data that fits the schema",
        received: () => `${literal(data)}\n${clip(problem ?? "", 1000)}`,
      };
    }),
};
