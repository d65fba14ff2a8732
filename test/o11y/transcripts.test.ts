import { existsSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { toolCallsOf } from "../../src/core/calls.ts";
import { lastReply } from "../../src/core/events.ts";
import { summarizeEvents } from "../../src/o11y/summary.ts";
import { AcpTranscript } from "../../src/o11y/transcripts/acp.ts";
import { ClaudeCodeTranscript } from "../../src/o11y/transcripts/claude-code.ts";
import { CodexTranscript } from "../../src/o11y/transcripts/codex.ts";
import { GeminiTranscript } from "../../src/o11y/transcripts/gemini.ts";
import { OpencodeTranscript } from "../../src/o11y/transcripts/opencode.ts";
import { Recording } from "../../src/o11y/transcripts/recording.ts";
import { LIMITS } from "../../src/o11y/transcripts/transcript.ts";
import { seeded } from "../support/random.ts";

const captures = join(import.meta.dirname, "../fixtures/agent-output");
const transcripts = {
  "claude-code": () => new ClaudeCodeTranscript(),
  codex: (earlier) => new CodexTranscript(earlier?.threadUsage),
  "gemini-cli": () => new GeminiTranscript(),
  opencode: () => new OpencodeTranscript(),
};
const KINDS = { shell: "shell", file_write: "file", file_edit: "file", unknown: "mcp" };

const read = (cli, file) =>
  existsSync(join(captures, cli, file)) ? readFileSync(join(captures, cli, file), "utf8") : "";
const expectation = (cli, name) => JSON.parse(read(cli, `${name}.expect.json`));
const lines = (...frames) => frames.map((frame) => `${JSON.stringify(frame)}\n`).join("");

function record(transcript, chunks, exit) {
  const recording = new Recording(transcript);
  for (const chunk of chunks) recording.write(chunk);
  recording.end(exit);
  return { transcript, events: recording.events };
}

function parse(cli, name) {
  const { resumes, observed } = expectation(cli, name);
  const earlier = resumes && name === "resume" ? parse(cli, resumes).transcript : undefined;
  const transcript = transcripts[cli](earlier);
  transcript.noteStderr(read(cli, `${name}.stderr.txt`));
  return record(transcript, [read(cli, `${name}.stdout.jsonl`)], { exitCode: observed.exitCode });
}

function buckets({ inputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0, outputTokens = 0 } = {}) {
  return { uncachedInputTokens: inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens };
}

const callsIn = (events) =>
  toolCallsOf(events).map((call) => [KINDS[call.name], call.status === "completed", call.input.command]);
const callsOf = ({ toolCalls }) =>
  toolCalls
    .filter(({ kind }) => kind !== "skill")
    .map(({ kind, status, input }) => [kind, status === "ok", input.command ?? input.cmd]);

describe.each(Object.keys(transcripts))("%s", (cli) => {
  const names = readdirSync(join(captures, cli)).flatMap((file) => file.match(/^(.*)\.expect\.json$/)?.[1] ?? []);
  const blind = { codex: "tool-failed", "gemini-cli": "tool-failed" }[cli];

  test.each(names.filter((name) => name !== "acp" && name !== blind))("gives what was scripted in %s", (name) => {
    const expected = expectation(cli, name);
    const { transcript, events } = parse(cli, name);
    expect(transcript.ended && !transcript.failed).toBe(expected.outcome === "ok");
    expect(callsIn(events)).toEqual(callsOf(expected));
    if (expected.outcome === "ok") expect(lastReply(events)).toBe(expected.finalMessage);
    if (name.startsWith("error-")) {
      expect(lastReply(events)).toBe("");
      // Codex rewords a 500, and leaves out the number.
      const status = cli === "codex" && name === "error-500" ? undefined : expected.failure.status;
      expect(transcript.failure).toMatchObject({ by: "service", status });
    }
    if (name === "mcp-skill")
      expect(events).toContainEqual(expect.objectContaining({ type: "skill.loaded", skill: "greet" }));
    if (name === "killed" && cli !== "opencode") return expect(transcript.usage?.costUSD).toBeUndefined();
    expect(expected.usage).toMatchObject(buckets(transcript.usage));
    expect(transcript.usage?.costUSD ?? 0).toBeCloseTo(expected.costUsd ?? 0, 9);
  });

  test("gives the calls and reply of its ACP session", () => {
    const transcript = new AcpTranscript();
    const frames = read(cli, "acp.stdout.jsonl").trim().split("\n").map(JSON.parse);
    const events = frames.flatMap((frame) => transcript.add(frame.params?.update ?? frame.result));
    const expected = expectation(cli, "acp");
    expect(callsIn(events)).toEqual(callsOf(expected));
    expect(lastReply(events)).toBe(expected.finalMessage);
    // opencode counts only its last request, which is why the adapter declares usage partial.
    const lastRequest = { uncachedInputTokens: 300, cacheReadTokens: 3000, cacheWriteTokens: 0, outputTokens: 23 };
    expect(cli === "opencode" ? lastRequest : expected.usage).toMatchObject(buckets(transcript.usage));
  });

  test("reads the same however the output is split, and whatever unknown frames lie between", () => {
    const random = seeded(3);
    const noise = ["Warning: a banner", '{"type":"from_the_future","item":7}', '{"type":null}', "[1]", ""];
    const whole = parse(cli, "basic");
    for (let round = 0; round < 25; round++) {
      const text = read(cli, "basic.stdout.jsonl").replaceAll("\n", () => `\r\n${random.pick(noise)}\n`);
      const { events, transcript } = record(
        transcripts[cli](),
        text.match(new RegExp(`[^]{1,${random.int(1, 400)}}`, "g")),
      );
      expect([events, transcript.usage, transcript.gaps]).toEqual([whole.events, whole.transcript.usage, {}]);
    }
  });

  test("keeps all that came before a cut last line, and says that it was cut", () => {
    const { events, transcript } = record(transcripts[cli](), [read(cli, "basic.stdout.jsonl").slice(0, -30)]);
    expect(events).toEqual(parse(cli, "basic").events);
    expect([transcript.ended, transcript.gaps.actions.status]).toEqual([false, "partial"]);
  });
});

test("a Codex patch that shows only on stderr makes the calls partial", () => {
  const { transcript, events } = parse("codex", "tool-failed");
  expect(callsIn(events)).toEqual([["shell", false, "echo boom >&2; exit 3"]]);
  expect(transcript.gaps.actions.status).toBe("partial");
});

test("a Gemini command has no known outcome, while the others have their exit codes", () => {
  const commands = (cli) => summarizeEvents(parse(cli, "tool-failed").events, { durationMs: 1 }).shellCommands;
  const command = "echo boom >&2; exit 3";
  expect(commands("gemini-cli")).toEqual([{ command }]);
  for (const cli of ["claude-code", "codex", "opencode"])
    expect(commands(cli)).toEqual([{ command, exitCode: 3, success: false }]);
});

test.each(Object.keys(transcripts))("the summary of %s names the written file", (cli) => {
  expect(summarizeEvents(parse(cli, "basic").events, { durationMs: 1 })).toMatchObject({
    totalTurns: 2,
    totalToolCalls: 2,
    filesModified: ["/workspace/hello.txt"],
  });
});

test("Codex's quoting comes off a command", () => {
  const command = String.raw`/bin/bash -lc "echo 'it' \"is\" "'$HOME'`;
  const { events } = record(new CodexTranscript(), [
    lines({ type: "item.completed", item: { id: "a", type: "command_execution", command } }),
  ]);
  expect(events[0].input).toEqual({ command: `echo 'it' "is" $HOME` });
});

test("what a Claude subagent says is not the reply, but what it does is seen", () => {
  const assistant = (id, block, parent) => ({
    type: "assistant",
    message: { id, content: [block] },
    parent_tool_use_id: parent,
  });
  const { events } = record(new ClaudeCodeTranscript(), [
    lines(
      assistant("m1", { type: "tool_use", id: "task", name: "Task", input: { subagent_type: "explore" } }),
      assistant("m2", { type: "tool_use", id: "rm", name: "Bash", input: { command: "rm x" } }, "task"),
      assistant("m3", { type: "text", text: "for my parent" }, "task"),
    ),
  ]);
  expect(toolCallsOf(events).map((call) => call.name)).toEqual(["agent_task", "shell"]);
  expect(events).toContainEqual({ type: "subagent.called", callId: "task", name: "explore" });
  expect(lastReply(events)).toBe("");
});

test("of a 100 MB transcript a bounded part is kept, with the reply and the usage", () => {
  const item = {
    id: "a",
    type: "command_execution",
    command: "cat",
    aggregated_output: "x".repeat(10_000),
    exit_code: 0,
  };
  const chunk = lines({ type: "item.completed", item });
  const { events, transcript } = record(new CodexTranscript(), [
    ...Array(10_000).fill(chunk),
    read("codex", "basic.stdout.jsonl"),
  ]);
  expect(JSON.stringify(events).length).toBeLessThan(LIMITS.turn * 1.1);
  expect([lastReply(events), transcript.usage.outputTokens]).toEqual(["Created hello.txt.", 66]);
  expect(transcript.gaps.actions.reason).toMatch(/limit/);
});

test("an endless line is dropped, and the rest is read", () => {
  const chunks = ["{", ...Array(2000).fill("x".repeat(65_536)), "\n", read("codex", "basic.stdout.jsonl")];
  const { events, transcript } = record(new CodexTranscript(), chunks);
  expect(events).toEqual(parse("codex", "basic").events);
  expect(transcript.gaps.events.reason).toMatch(/16 MiB/);
});

test.each([
  [new GeminiTranscript(), (content) => ({ type: "message", role: "assistant", delta: true, content })],
  [new AcpTranscript(), (text) => ({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } })],
])("an endless message in pieces is cut, and says so (%#)", (transcript, frame) => {
  const { events } = record(transcript, Array(24).fill(lines(frame("x".repeat(2 ** 20)))));
  expect([lastReply(events).length, transcript.gaps.messages.status]).toEqual([LIMITS.line, "partial"]);
});

test("an opencode request that was cut has unknown usage, not none", () => {
  const step = (reason, input) => ({ type: "step_finish", part: { reason, tokens: { input, output: input } } });
  const { transcript } = record(new OpencodeTranscript(), [lines(step("unknown", 0), step("stop", 5))]);
  expect([transcript.ended, transcript.stuck, transcript.usage.requests, transcript.gaps.usage.status]).toEqual([
    true,
    undefined,
    1,
    "partial",
  ]);
});
