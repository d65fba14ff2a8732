import { toolCallsOf, type ToolCall } from "../core/calls.ts";
import { assistantTexts, type StreamEvent, type ToolName } from "../core/events.ts";
import type { O11ySummary } from "../core/result.ts";
import type { Usage } from "../core/usage.ts";
import { fieldsOf, itemsOf, numberOf, stringOf } from "../core/wire.ts";

export interface Totals {
  durationMs: number;
  usage?: Usage;
  estimatedCostUSD?: number;
}

export function summarizeEvents(events: readonly StreamEvent[], totals: Totals): O11ySummary {
  const calls = toolCallsOf(events);
  const callsOf = (...names: ToolName[]): ToolCall[] => calls.filter((call) => names.includes(call.name));
  const count = (type: StreamEvent["type"]): number => events.filter((event) => event.type === type).length;
  const toolCalls: O11ySummary["toolCalls"] = {};
  for (const { name } of calls) toolCalls[name] = (toolCalls[name] ?? 0) + 1;
  return {
    totalTurns: assistantTexts(events).length,
    toolCalls,
    totalToolCalls: calls.length,
    filesRead: pathsOf(callsOf("file_read")),
    filesModified: pathsOf(callsOf("file_write", "file_edit")),
    shellCommands: callsOf("shell").flatMap(shellCommandOf),
    webFetches: callsOf("web_fetch").flatMap(webFetchOf),
    errors: events.flatMap((event) => (event.type === "error" ? [event.message] : [])),
    thinkingBlocks: count("thinking"),
    compactions: count("compaction"),
    ...totals,
  };
}

/** What a call works on, in a word: its command, path, address or query. */
export function subjectOf(input: unknown): string | undefined {
  const { url, pattern, query } = fieldsOf(input);
  return commandOf(input) ?? pathsIn(input)[0] ?? stringOf(url ?? pattern ?? query);
}

function pathsOf(calls: ToolCall[]): string[] {
  return [...new Set(calls.filter((call) => call.status === "completed").flatMap((call) => pathsIn(call.input)))];
}

function pathsIn(input: unknown): string[] {
  const fields = fieldsOf(input);
  return [fields, ...itemsOf(fields.changes)].flatMap(
    (each) => stringOf(each.file_path ?? each.filePath ?? each.path ?? each.notebook_path ?? each.absolute_path) ?? [],
  );
}

function commandOf(input: unknown): string | undefined {
  const command = fieldsOf(input).command ?? fieldsOf(input).cmd;
  return Array.isArray(command) ? command.join(" ") : stringOf(command);
}

function shellCommandOf({ input, output, status }: ToolCall): O11ySummary["shellCommands"] {
  const command = commandOf(input) ?? stringOf(input);
  if (command === undefined) return [];
  const reported = numberOf(fieldsOf(output).exit_code ?? fieldsOf(output).exitCode);
  const inText = status === "failed" ? stringOf(output)?.match(/^Exit code (\d+)/)?.[1] : undefined;
  const exitCode = reported ?? (inText === undefined ? undefined : Number(inText));
  // An exit code of null says that the agent does not tell how its commands end.
  if (fieldsOf(output).exit_code === null && status === "completed") return [{ command }];
  return [{ command, ...(exitCode !== undefined && { exitCode }), success: status === "completed" && !exitCode }];
}

function webFetchOf({ input, output, status }: ToolCall): O11ySummary["webFetches"] {
  const url = stringOf(fieldsOf(input).url);
  const httpStatus = numberOf(fieldsOf(output).status);
  return url ? [{ url, ...(httpStatus !== undefined && { status: httpStatus }), success: status === "completed" }] : [];
}
