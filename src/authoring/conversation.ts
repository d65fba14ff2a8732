import { readFileSync } from "node:fs";
import { basename, extname } from "node:path";
import { createSession } from "../agents/session.ts";
import { lastReply, type InputRequest } from "../core/events.ts";
import type { InputFile, TurnInput } from "../core/turn.ts";
import { sumUsage } from "../core/usage.ts";
import { literal } from "../scoring/describe.ts";
import type { SessionHandle, TurnHandle } from "./context-types.ts";
import type { EvalHost } from "./host.ts";
import { answerAllInput, answerInput, onlyRequest } from "./input-requests.ts";
import { callerLocation } from "../core/location.ts";
import { eventsOf, type PlayedTurn } from "./recording.ts";
import { scopedAssertions, type ScopeSource } from "./scoped-assertions.ts";
import { turnHandle } from "./turn-handle.ts";

const IMAGE_TYPES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
};

/** Its assertions see the conversation as it stands when they are called, unless `source` gives another scope. */
export function conversation(host: EvalHost, sessionIndex: number, source?: ScopeSource): SessionHandle {
  const { recording } = host;
  const session = createSession();
  const turns: PlayedTurn[] = [];

  async function play(input: TurnInput, timeoutMs?: number): Promise<TurnHandle> {
    host.signal.throwIfAborted();
    const turnIndex = turns.length + 1;
    const turn = startTurn(`s${sessionIndex}/t${turnIndex}`, input);
    turns.push(turn);
    recording.turns.push(turn);
    await host.play({ turn, session, sessionIndex, turnIndex, timeoutMs });
    return turnHandle(turn, host);
  }
  const send = (input: () => TurnInput, timeoutMs?: number): Promise<TurnHandle> =>
    recording.track((async () => play(input(), timeoutMs))());
  const pending = (): InputRequest[] =>
    (turns.at(-1)?.events ?? []).flatMap((event) => (event.type === "input.requested" ? [event.request] : []));
  const asItStands: ScopeSource = () => {
    const { length } = turns;
    return () => recording.scopeOf(turns.slice(0, length));
  };

  return {
    ...scopedAssertions(recording, source ?? asItStands),
    send: (input) => send(() => toInput(input), typeof input === "string" ? undefined : input?.timeoutMs),
    sendFile: (path, text = "") => send(() => ({ text, files: [readInputFile(path)] })),
    requireInputRequest: (filter) => onlyRequest(pending(), filter),
    respond: (...answers) => send(() => answerInput(pending(), answers)),
    respondAll: (optionId) => send(() => answerAllInput(pending(), optionId)),
    get reply() {
      return lastReply(eventsOf(turns));
    },
    get sessionId() {
      return session.id;
    },
    get events() {
      return eventsOf(turns);
    },
    get usage() {
      return sumUsage(turns.map(({ usage }) => usage)) ?? { inputTokens: 0, outputTokens: 0 };
    },
    get judge() {
      return host.judge(
        () => ({ task: turns.at(-1)?.input.text ?? "", output: transcriptOf(turns) }),
        (check) => recording.record(check),
      );
    },
  };
}

function startTurn(label: string, input: TurnInput): PlayedTurn {
  const prompt = { type: "message", role: "user", text: input.text, loc: callerLocation() } as const;
  return { label, input, prompt, events: [], status: "failed", unfinished: true };
}

function toInput(input: Parameters<SessionHandle["send"]>[0]): TurnInput {
  if (typeof input === "string") return { text: input };
  if (typeof input?.text !== "string")
    throw new TypeError(`send() takes a text or { text }, but got ${literal(input)}`);
  const { text, files, timeoutMs } = input;
  if (timeoutMs !== undefined && !(typeof timeoutMs === "number" && timeoutMs > 0)) {
    throw new TypeError(`the timeoutMs of send() must be a number above 0, but is ${literal(timeoutMs)}`);
  }
  return files ? { text, files } : { text };
}

function readInputFile(path: string): InputFile {
  return {
    filename: basename(path),
    mimeType: IMAGE_TYPES[extname(path).toLowerCase()] ?? "application/octet-stream",
    dataBase64: readFileSync(path).toString("base64"),
  };
}

function transcriptOf(turns: readonly PlayedTurn[]): string {
  return eventsOf(turns)
    .flatMap((event) => (event.type === "message" ? [`${event.role}: ${event.text}`] : []))
    .join("\n");
}
