import { createParser } from "eventsource-parser";
import { Fault, messageOf } from "../../core/errors.ts";
import type { InputRequest, StreamEvent } from "../../core/events.ts";
import type { Turn, TurnStatus } from "../../core/turn.ts";
import { parseJson } from "../../core/wire.ts";
import { Transcript } from "../../o11y/transcripts/transcript.ts";
import type { AgentContext } from "../agent.ts";
import { reportLive, throwUnlessAgentToBlame } from "../outcome.ts";
import type { FrameReducer } from "./reducers.ts";

export interface SseFrameCursor<Frame> {
  /** Null at the end of the stream. */
  next(): Promise<Frame | null>;
}

/** `pause` ends the turn as waiting, and leaves the cursor open for the next one. */
export type FrameHook<Frame> = (
  frame: Frame,
  derived: readonly StreamEvent[],
  ctx: AgentContext,
) => void | { pause: InputRequest } | { fail: string };

export const CLOSED_EARLY = "the stream closed before the turn ended";

const MAX_STREAM_MIB = 128;

/** The JSON of each server-sent event. Others, such as `[DONE]`, are passed over. */
export function sseJsonFrames<Frame>(body: ReadableStream<Uint8Array>): SseFrameCursor<Frame> {
  const frames = framesOf(body);
  // The caller alone knows what its server sends.
  return { next: async () => ((await frames.next()).value ?? null) as Frame | null };
}

async function* framesOf(body: ReadableStream<Uint8Array>): AsyncGenerator {
  const pending: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => pending.push(data) });
  let size = 0;
  for await (const chunk of body.pipeThrough(new TextDecoderStream())) {
    if ((size += chunk.length) > MAX_STREAM_MIB * 2 ** 20) {
      const message = `the agent's stream was past the limit of ${MAX_STREAM_MIB} MiB`;
      throw new Fault(message, { code: "output-too-large" });
    }
    parser.feed(chunk);
    yield* pending
      .splice(0)
      .map(parseJson)
      .filter((frame) => frame !== undefined && frame !== null);
  }
}

/** Reads frames to the end of the turn. */
export async function driveFrameStream<Frame>(
  cursor: SseFrameCursor<Frame>,
  reducer: FrameReducer<NoInfer<Frame>>,
  ctx: AgentContext,
  onFrame?: FrameHook<Frame>,
): Promise<Turn> {
  const events: StreamEvent[] = [];
  const finish = (status: TurnStatus, ...last: StreamEvent[]): Turn => ({
    events: [...events, ...last],
    status,
    usage: reducer.usage,
  });
  let problem: string | undefined;
  for (;;) {
    const frame = await cursor.next().catch((error: unknown) => {
      ctx.signal.throwIfAborted();
      if (error instanceof Fault) throw error;
      problem ??= `${CLOSED_EARLY}: ${messageOf(error)}`;
      return null;
    });
    if (frame === null) break;
    const derived = reducer.add(frame);
    events.push(...derived);
    reportLive(ctx, derived, reducer.usage);
    const verdict = onFrame?.(frame, derived, ctx);
    if (verdict && "pause" in verdict) return finish("waiting", { type: "input.requested", request: verdict.pause });
    if (verdict) problem ??= verdict.fail;
  }
  events.push(...(reducer.end?.() ?? []));
  if (reducer instanceof Transcript && reducer.failure) throwUnlessAgentToBlame("the agent", reducer.failure);
  if (reducer.ended === false && !reducer.failed) problem ??= CLOSED_EARLY;
  if (problem !== undefined) return finish("failed", { type: "error", message: problem });
  return finish(reducer.failed ? "failed" : events.at(-1)?.type === "input.requested" ? "waiting" : "completed");
}
