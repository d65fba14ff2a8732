import type { StreamEvent, ToolStatus } from "../../core/events.ts";
import type { JsonValue } from "../../core/json.ts";
import { inclusiveUsage } from "../../core/token-counts.ts";
import type { Usage } from "../../core/usage.ts";
import { fieldsOf, jsonOf, numberOf, stringOf, textOfContent, type Fields } from "../../core/wire.ts";
import { called, resulted, said, skillRead, thought } from "../make-events.ts";
import { codingTool } from "../tool-names.ts";
import { SUBAGENT_UNSEEN, Transcript, failureIn, statusIn, type Failure } from "./transcript.ts";

const FAILED_PATCH = "apply_patch verification failed";
/** Codex passes on the words of this 404, but not its number. */
const UNKNOWN_MODEL = /\bmodel\b.{0,200}\b(does not exist|not found)/i;

/** The output of `codex exec --json`, which is also what the Codex SDK yields. */
export class CodexTranscript extends Transcript {
  /** Codex counts over the whole thread. Hand this to the next turn's transcript. */
  threadUsage: Usage | undefined;
  readonly #earlier: Usage | undefined;
  readonly #open = new Set<string>();
  #stderrTail = "";

  constructor(earlier?: Usage) {
    super();
    this.threadUsage = this.#earlier = earlier;
  }

  get threadId(): string | undefined {
    return this.sessionId;
  }

  override noteStderr(chunk: string): void {
    const servers = /required MCP servers failed to initialize: (.*)/.exec(chunk)?.[1] ?? "";
    for (const [, name = "", reason = ""] of servers.matchAll(/([^:;\s]+): ([^;]*)/g))
      this.failedServers.set(name, reason);
    const text = this.#stderrTail + chunk;
    this.#stderrTail = text.slice(-FAILED_PATCH.length);
    if (text.includes(FAILED_PATCH))
      this.miss(["events", "actions"], "Codex gives no event for a patch that fails verification");
  }

  protected read(frame: Fields): StreamEvent[] {
    switch (frame.type) {
      case "thread.started":
        this.sessionId = stringOf(frame.thread_id);
        return [];
      case "item.started":
      case "item.completed":
        this.retry = undefined;
        return this.#item(fieldsOf(frame.item), frame.type === "item.completed");
      case "error":
        // Only `turn.failed` is fatal.
        this.retry = { ...failureOf(frame.message), attempt: (this.retry?.attempt ?? 0) + 1 };
        return [];
      case "turn.completed":
        this.#count(fieldsOf(frame.usage));
        this.ended = true;
        return [];
      case "turn.failed":
        return this.fail(failureOf(fieldsOf(frame.error).message));
      default:
        return [];
    }
  }

  #item(item: Fields, isDone: boolean): StreamEvent[] {
    if (item.type === "agent_message") return isDone ? said(item.text) : [];
    if (item.type === "reasoning") return isDone ? thought(item.text) : [];
    if (item.type === "context_compaction") return isDone ? [{ type: "compaction" }] : [];
    if (item.type === "error" || item.type === "todo_list" || typeof item.id !== "string") return [];
    if (item.type === "collab_tool_call") this.miss(["events", "actions", "usage"], SUBAGENT_UNSEEN);
    // A search has its query only once it is done.
    if (item.type === "web_search" && !isDone) return [];

    const { name, input, output } = callOf(item);
    const events = this.#open.delete(item.id) ? [] : [called(item.id, name, input, codingTool(name))];
    if (isDone) return [...events, resulted(item.id, statusOf(item), output), ...skillReadBy(item)];
    this.#open.add(item.id);
    return events;
  }

  #count(reported: Fields): void {
    const total = inclusiveUsage({
      input: reported.input_tokens,
      output: reported.output_tokens,
      cacheRead: reported.cached_input_tokens,
      cacheWrite: reported.cache_write_input_tokens,
    });
    if (!total) return;
    const own = { ...total };
    const keys = (["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"] as const).filter(
      (key) => key in total,
    );
    for (const key of keys) own[key] = (total[key] ?? 0) - (this.#earlier?.[key] ?? 0);
    // A total that has shrunk was counted afresh.
    this.usage = keys.some((key) => (own[key] ?? 0) < 0) ? total : own;
    this.threadUsage = total;
  }
}

function failureOf(reported: unknown): Failure {
  const message = stringOf(reported) ?? "the turn failed";
  return failureIn(message, statusIn(message) ?? (UNKNOWN_MODEL.test(message) ? 404 : undefined));
}

function callOf(item: Fields): { name: string; input: JsonValue; output?: JsonValue } {
  const { id: _id, status: _status, type, ...rest } = item;
  if (type === "command_execution") {
    const output = { output: stringOf(item.aggregated_output) ?? "", exit_code: numberOf(item.exit_code) ?? null };
    return { name: type, input: { command: unwrap(stringOf(item.command) ?? "") }, output };
  }
  if (type === "mcp_tool_call") {
    const output = stringOf(fieldsOf(item.error).message) ?? textOfContent(fieldsOf(item.result).content);
    return { name: `mcp__${String(item.server)}__${String(item.tool)}`, input: jsonOf(item.arguments), output };
  }
  return { name: stringOf(item.tool) ?? String(type), input: jsonOf(rest) };
}

function statusOf(item: Fields): ToolStatus {
  if (item.status === "declined") return "rejected";
  return item.status === "failed" || numberOf(item.exit_code) ? "failed" : "completed";
}

function skillReadBy(item: Fields): StreamEvent[] {
  return statusOf(item) === "completed" ? skillRead(String(item.id), item.command) : [];
}

/** Takes the command out of `/bin/bash -lc '...'`, so that one assertion fits every agent. */
function unwrap(command: string): string {
  const quoted = command.match(/^\S*\/(?:ba|z|da)?sh -l?c (.*)$/s)?.[1];
  return (
    quoted?.replace(
      /'([^']*)'|"([^"\\]*(?:\\.[^"\\]*)*)"|\\(.)/gs,
      (_all, single?: string, double?: string, escaped?: string) =>
        single ?? double?.replace(/\\([$`"\\])/g, "$1") ?? escaped ?? "",
    ) ?? command
  );
}
