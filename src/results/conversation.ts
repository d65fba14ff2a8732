import { pairResults } from "../core/calls.ts";
import { groupBy } from "../core/collections.ts";
import type { StreamEvent, ToolStatus } from "../core/events.ts";
import type { JsonValue } from "../core/json.ts";
import type { UserStep } from "../core/result.ts";
import type { InputFile, InputResponse, TurnStatus } from "../core/turn.ts";
import type { StoredAttempt } from "./stored-attempt.ts";
import type { StoredTurn } from "./turn-records.ts";

export interface ConversationTurn {
  /** Such as `s1/t2`. Absent where only events were stored, as by niceeval 0.6, so that the session is not known. */
  label?: string;
  /** Such as `Session 1, turn 2`. */
  title: string;
  /** `unfinished` if the attempt ended during the turn. */
  status?: TurnStatus | "unfinished";
  /** In the order in which they happened. */
  entries: Entry[];
}

export type Entry =
  | Prompt
  | Call
  | Result
  | { type: "reply"; text: string }
  | { type: "data"; data: unknown }
  /** A simulated user's last word, which the agent was not sent. */
  | { type: "user.ended"; outcome: "goal met" | "out of turns" | "no answer"; reasons: string }
  | Exclude<StreamEvent, { type: "message" | `action.${string}` | `subagent.${string}` }>;

export interface Prompt {
  type: "prompt";
  text: string;
  files?: InputFile[];
  /** Its answers to the agent's requests, such as an approval. */
  responses?: InputResponse[];
  /** A simulated user wrote it, for these reasons. */
  simulated?: { reasons: string };
}

export interface Call {
  type: "call";
  callId: string;
  name: string;
  isSubagent: boolean;
  input?: JsonValue;
  remoteUrl?: string;
  /** Some later entry is its result. */
  isAnswered: boolean;
}

export interface Result {
  type: "result";
  callId: string;
  /** Absent if its session made no such call. */
  call?: Call;
  status: ToolStatus;
  output?: JsonValue;
}

export interface StoredConversation {
  events: readonly StreamEvent[];
  turns?: readonly StoredTurn[];
  userSteps?: readonly UserStep[];
}

/** The events of one turn, from the user's message on. */
interface Stretch {
  events: StreamEvent[];
  turn?: StoredTurn;
}

export async function storedConversationOf(attempt: StoredAttempt): Promise<StoredConversation> {
  const [events = [], turns] = await Promise.all([attempt.events(), attempt.storedTurns()]);
  return { events, turns, userSteps: attempt.result.userSteps };
}

/** What happened in an attempt, as the terminal, the ATIF export and the viewer show it. Turns are in the order of their start. */
export function toConversation({ events, turns, userSteps = [] }: StoredConversation): ConversationTurn[] {
  const stretches = (turns && splitByTurns(events, turns)) ?? splitAtPrompts(events);
  const sessions = groupBy(stretches, ({ turn }) => turn?.label.split("/")[0]);
  const entries = new Map([...sessions.values()].flatMap(entriesOfSession));
  const steps = groupBy(userSteps, ({ turn }) => turn);
  return stretches.map((stretch, at): ConversationTurn => {
    const [{ turn }, own = []] = [stretch, entries.get(stretch)];
    if (!turn) return { title: `Turn ${at + 1}`, entries: own };
    return {
      label: turn.label,
      title: turn.label.replace(/^s(\d+)\/t(\d+)$/, "Session $1, turn $2"),
      status: turn.unfinished ? "unfinished" : turn.status,
      entries: [
        promptOf(stretch, turn, steps.get(turn.label)),
        ...own.slice(1),
        ...(turn.data === undefined ? [] : [{ type: "data", data: turn.data } as const]),
        ...unsentSteps(nextLabel(turn.label), steps, turns),
      ],
    };
  });
}

const isPrompt = (event: StreamEvent | undefined): boolean => event?.type === "message" && event.role === "user";

/** The events hold each turn's prompt, and then the turn's own. Undefined if these are not the turns of these events. */
function splitByTurns(events: readonly StreamEvent[], turns: readonly StoredTurn[]): Stretch[] | undefined {
  let end = 0;
  const stretches = turns.map((turn) => {
    const start = end;
    end += 1 + (Array.isArray(turn.events) ? turn.events.length : turn.events.count);
    return { turn, events: events.slice(start, end) };
  });
  return end === events.length && stretches.every((each) => isPrompt(each.events[0])) ? stretches : undefined;
}

function splitAtPrompts(events: readonly StreamEvent[]): Stretch[] {
  let prompts = 0;
  return [...groupBy(events, (event) => (isPrompt(event) ? ++prompts : prompts)).values()].map((own) => ({
    events: own,
  }));
}

/** Sessions choose their call ids apart from one another, so a result is paired within its own. */
function entriesOfSession(stretches: Stretch[]): [Stretch, Entry[]][] {
  const callIndexes = pairResults(stretches.flatMap(({ events }) => events));
  const all: Entry[] = [];
  const add = (event: StreamEvent): Entry => {
    const paired = all[callIndexes.get(all.length) ?? all.length];
    const call = paired?.type === "call" ? paired : undefined;
    if (call) call.isAnswered = true;
    const entry = toEntry(event, call);
    all.push(entry);
    return entry;
  };
  return stretches.map((stretch) => [stretch, stretch.events.map(add)]);
}

function toEntry(event: StreamEvent, call: Call | undefined): Entry {
  switch (event.type) {
    case "message":
      return { type: event.role === "user" ? "prompt" : "reply", text: event.text };
    case "action.called": {
      const { callId, name, input } = event;
      return { type: "call", callId, name, input, isSubagent: false, isAnswered: false };
    }
    case "subagent.called": {
      const { callId, name, remoteUrl } = event;
      return { type: "call", callId, name, remoteUrl, isSubagent: true, isAnswered: false };
    }
    case "action.result":
    case "subagent.completed":
      return { type: "result", callId: event.callId, call, status: event.status, output: event.output };
    default:
      return event;
  }
}

function promptOf({ events: [first] }: Stretch, { input }: StoredTurn, steps: UserStep[] = []): Prompt {
  const step = steps.findLast(({ message }) => message === input.text);
  return {
    type: "prompt",
    text: first?.type === "message" ? first.text : input.text,
    files: input.files,
    responses: input.responses,
    simulated: step && { reasons: step.reasons },
  };
}

function nextLabel(label: string): string {
  return label.replace(/\d+$/, (turn) => String(Number(turn) + 1));
}

/** A step has the label of the turn that it would have started. */
function unsentSteps(label: string, steps: Map<string, UserStep[]>, turns: readonly StoredTurn[] = []): Entry[] {
  return (steps.get(label) ?? []).flatMap(({ message, reasons, failed }) => {
    if (turns.some((turn) => turn.label === label && turn.input.text === message)) return [];
    const outcome = failed ? "no answer" : message === undefined ? "goal met" : "out of turns";
    return { type: "user.ended", outcome, reasons };
  });
}

/** Such as `read_file`, or `subagent researcher`. */
export function nameOf(entry: Call | Result): string {
  const call = entry.type === "call" ? entry : entry.call;
  return call ? `${call.isSubagent ? "subagent " : ""}${call.name}` : entry.callId;
}

/** Such as `invoice.txt (text/plain, 120 bytes)`. */
export function describeFile({ filename = "a file", mimeType, dataBase64 }: InputFile): string {
  return `${filename} (${mimeType}, ${Buffer.byteLength(dataBase64, "base64")} bytes)`;
}
