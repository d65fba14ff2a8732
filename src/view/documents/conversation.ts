import { stripVTControlCharacters } from "node:util";
import { pairResults } from "../../core/calls.ts";
import type { StreamEvent } from "../../core/events.ts";
import { isRecord } from "../../core/json.ts";
import { line } from "../../reporters/format.ts";
import type { ConversationItem } from "./types.ts";

const PAGE_ITEMS = 2000;
const PAGE_CHARACTERS = 1_000_000;

/** The conversation in pages, with each result joined to its call. */
export function conversationPages(events: StreamEvent[]): ConversationItem[][] {
  const items: ConversationItem[] = [];
  const calls = new Map<number, ConversationItem>();
  const callOf = pairResults(events);
  for (const [index, event] of events.entries()) {
    if (event.type === "action.result" || event.type === "subagent.completed") {
      const start = callOf.get(index) ?? index;
      const call = calls.get(start) ?? { kind: "tool", title: textOf(event.callId), text: "" };
      if (!calls.delete(start)) items.push(call);
      call.status = event.status;
      call.output = stripVTControlCharacters(textOf(event.output));
    } else {
      const item = toItem(event);
      items.push(item);
      if (event.type === "action.called" || event.type === "subagent.called") calls.set(index, item);
    }
  }
  return paged(items);
}

function toItem(event: StreamEvent): ConversationItem {
  switch (event.type) {
    case "message":
      return { kind: event.role === "user" ? "user" : "assistant", text: textOf(event.text) };
    case "thinking":
      return { kind: "thinking", title: "Thinking", gist: gistOf(event.text), text: textOf(event.text) };
    case "action.called":
      return { kind: "tool", title: textOf(event.name), gist: gistOf(event.input), text: textOf(event.input) };
    case "subagent.called":
      return { kind: "tool", title: `Subagent ${event.name}`, text: textOf(event.remoteUrl) };
    case "input.requested":
      return { kind: "note", title: "Asks", text: textOf(event.request) };
    case "skill.loaded":
      return { kind: "note", title: "Skill", text: textOf(event.skill) };
    case "compaction":
      return { kind: "note", title: "Compaction", text: textOf(event.reason) };
    case "error":
      return { kind: "error", title: "Error", text: textOf(event.message) };
    default:
      return { kind: "note", title: event.type, text: textOf(event) };
  }
}

/** An object's text members are written out, since a command or a file is hard to read as a JSON string. */
function textOf(value: unknown): string {
  const plain = (member: unknown): string => (typeof member === "string" ? member : JSON.stringify(member, null, 2));
  if (!isRecord(value)) return plain(value ?? "");
  const members = Object.entries(value).map(([name, member]) => ({ name, text: plain(member) }));
  return members.map(({ name, text }) => `${name}:${text.includes("\n") ? "\n" : " "}${text}`).join("\n");
}

function gistOf(input: unknown): string {
  const firstText = isRecord(input) ? Object.values(input).find((member) => typeof member === "string") : undefined;
  return line(textOf(firstText ?? input), 160);
}

function paged(items: ConversationItem[]): ConversationItem[][] {
  const pages: ConversationItem[][] = [];
  let page: ConversationItem[] = [];
  let characters = 0;
  for (const item of items) {
    if (page.length === 0) pages.push(page);
    page.push(item);
    characters += item.text.length + (item.output?.length ?? 0);
    if (page.length >= PAGE_ITEMS || characters >= PAGE_CHARACTERS) [page, characters] = [[], 0];
  }
  return pages;
}
