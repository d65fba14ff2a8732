import { isUtf8 } from "node:buffer";
import { stripVTControlCharacters } from "node:util";
import type { InputRequest } from "../../core/events.ts";
import { isRecord } from "../../core/json.ts";
import { redact } from "../../core/redact.ts";
import { clip } from "../../core/text.ts";
import type { InputFile } from "../../core/turn.ts";
import { line } from "../../reporters/format.ts";
import { type Call, type ConversationTurn, describeFile, type Entry, nameOf } from "../../results/conversation.ts";
import type { Attachment, ConversationItem } from "./types.ts";

const PAGE_ITEMS = 2000;
const PAGE_CHARACTERS = 1_000_000;
const MAX_IMAGE_BYTES = 5_000_000;
const MAX_FILE_CHARACTERS = 100_000;
const IMAGE_TYPE = /^image\/(png|jpeg|gif|webp|avif)$/;

type Content = Omit<ConversationItem, "turn">;

export function conversationPages(turns: ConversationTurn[]): ConversationItem[][] {
  return paged(
    turns.flatMap(({ title, status, entries }) => {
      const turn = status === undefined || status === "completed" ? { title } : { title, status };
      return contentsOf(entries).map((content) => ({ ...content, turn }));
    }),
  );
}

/** A tool's result shares the row of its call, unless something other than tool calls came between them. */
function contentsOf(entries: Entry[]): Content[] {
  const contents: Content[] = [];
  const joinable = new Map<Call | undefined, Content>();
  for (const entry of entries) {
    const content = toContent(entry);
    const row = entry.type === "result" ? joinable.get(entry.call) : undefined;
    if (row && entry.type === "result") {
      const { status, output, attachments } = content;
      Object.assign(row, { status, output, attachments, isAnsweredLater: undefined });
      joinable.delete(entry.call);
      continue;
    }
    contents.push(content);
    if (entry.type === "call" && !entry.isSubagent) joinable.set(entry, content);
    else joinable.clear();
  }
  return contents;
}

function toContent(entry: Entry): Content {
  switch (entry.type) {
    case "prompt": {
      const { text, files, responses, simulated } = entry;
      const title = simulated ? "Simulated user" : responses && "User answers";
      return { kind: "user", title, text, aside: simulated?.reasons, attachments: files?.map(toAttachment) };
    }
    case "reply":
      return { kind: "assistant", text: entry.text };
    case "data":
      return { kind: "data", title: "Data", text: JSON.stringify(entry.data, null, 2) };
    case "user.ended":
      return { kind: "note", title: "Simulated user", text: `Stops: ${entry.outcome}.`, aside: entry.reasons };
    case "thinking":
      return { kind: "thinking", title: "Thinking", gist: gistOf(entry.text), text: entry.text };
    case "call": {
      const [input, isAnsweredLater] = [entry.input ?? entry.remoteUrl, entry.isAnswered || undefined];
      return { kind: "tool", title: nameOf(entry), gist: gistOf(input), text: textOf(input), isAnsweredLater };
    }
    case "result": {
      const { rest, images } = takeImages(entry.output);
      const output = stripVTControlCharacters(textOf(rest));
      const title = entry.call?.isSubagent ? `End of ${nameOf(entry)}` : `Result of ${nameOf(entry)}`;
      return { kind: "tool", title, gist: gistOf(output), text: "", output, status: entry.status, attachments: images };
    }
    case "input.requested":
      return { kind: "request", title: "Asks", text: requestText(entry.request) };
    case "skill.loaded":
      return { kind: "note", title: "Skill", text: entry.skill };
    case "compaction":
      return { kind: "note", title: "Compaction", text: textOf(entry.reason) };
    case "error":
      return { kind: "error", title: "Error", text: entry.message };
    default:
      // An event of a later version.
      return { kind: "note", title: "Event", text: textOf(entry) };
  }
}

function requestText({ prompt, display, action, input, options }: InputRequest): string {
  const choices =
    Array.isArray(options) && options.map(({ id, label = id }) => (label === id ? id : `${id} (${label})`));
  const parts = [
    prompt,
    display !== prompt && display,
    action && `Action: ${action}`,
    textOf(input),
    choices && `Options: ${choices.join(", ")}`,
  ];
  return parts.filter(Boolean).join("\n");
}

function toAttachment(file: InputFile): Attachment {
  const [name, bytes] = [describeFile(file), Buffer.from(file.dataBase64, "base64")];
  if (isUtf8(bytes) && !bytes.includes(0)) return { name, text: clip(redact(bytes.toString()), MAX_FILE_CHARACTERS) };
  const isShown = IMAGE_TYPE.test(file.mimeType) && bytes.length <= MAX_IMAGE_BYTES;
  return isShown ? { name, image: `data:${file.mimeType};base64,${bytes.toString("base64")}` } : { name };
}

/** Moves the images out of a tool's output, and leaves a note in place of each one's data. */
function takeImages(output: unknown): { rest: unknown; images?: Attachment[] } {
  if (typeof output !== "object") return { rest: output };
  const images: Attachment[] = [];
  const json = JSON.stringify(output, (_name, member: unknown) => {
    if (!isRecord(member)) return member;
    const filename = `image ${images.length + 1}`;
    const image = imageIn(member, filename);
    if (image) images.push(image);
    return image ? { ...member, data: `[${filename}]` } : member;
  });
  return images.length > 0 ? { rest: JSON.parse(json), images } : { rest: output };
}

/** MCP, the AI SDK and Anthropic each have their own name for the type. Data that was cut when stored is no longer base64. */
function imageIn(block: Record<string, unknown>, filename: string): Attachment | undefined {
  const [dataBase64, mimeType] = [block.data, block.mimeType ?? block.mediaType ?? block.media_type];
  if (typeof dataBase64 !== "string" || typeof mimeType !== "string" || /[^A-Za-z\d+/=]/.test(dataBase64))
    return undefined;
  const attachment = toAttachment({ filename, mimeType, dataBase64 });
  return attachment.image ? attachment : undefined;
}

/** An object's text members are written out, since a command or a file is hard to read as a JSON string. */
function textOf(value: unknown): string {
  const plain = (member: unknown): string => (typeof member === "string" ? member : JSON.stringify(member, null, 2));
  if (!isRecord(value)) return plain(value ?? "");
  const members = Object.entries(value).map(([name, member]) => ({ name, text: plain(member ?? null) }));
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
    for (const { image, text } of item.attachments ?? []) characters += (image ?? text ?? "").length;
    if (page.length >= PAGE_ITEMS || characters >= PAGE_CHARACTERS) [page, characters] = [[], 0];
  }
  return pages;
}
