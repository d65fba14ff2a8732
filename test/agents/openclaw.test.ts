// The recordings are of the real CLI, and are made by `NICEEVAL_RECORD=1 npm run test:openclaw`.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { turnOf } from "../../src/agents/outcome.ts";
import { toolCallsOf } from "../../src/core/calls.ts";
import { assistantTexts } from "../../src/core/events.ts";
import { OpenClawTranscript } from "../../src/o11y/transcripts/openclaw.ts";
import { Recording } from "../../src/o11y/transcripts/recording.ts";

const read = (file) => readFileSync(join(import.meta.dirname, "../fixtures/agent-output/openclaw", file), "utf8");

function turn(name, keepLine = (_line) => true) {
  const transcript = new OpenClawTranscript();
  const recording = new Recording(transcript);
  transcript.noteStderr(read(`${name}.stderr.txt`));
  recording.write(read(`${name}.stdout.jsonl`).split("\n").filter(keepLine).join("\n"));
  recording.end();
  return turnOf("openclaw", transcript, recording.events);
}

test("a turn has its messages, its calls with their true status, and its usage", () => {
  const { status, events, usage, coverage } = turn("basic");
  expect([status, coverage, assistantTexts(events)]).toEqual([
    "completed",
    undefined,
    ["Running a command.", "Created hello.txt."],
  ]);
  expect(toolCallsOf(events)).toMatchObject([
    { name: "shell", input: { command: "echo boom; exit 3" }, status: "failed", output: { exit_code: 3 } },
    { name: "file_write", status: "completed" },
    { name: "file_read", status: "completed" },
    { originalName: "demo__add", input: { a: 2, b: 3 }, output: "sum is 5" },
    { originalName: "remote__add", output: "the label is blue" },
    { name: "shell", status: "failed", output: { exit_code: 4 } },
    { originalName: "process" },
  ]);
  expect(events).toContainEqual(expect.objectContaining({ type: "skill.loaded", skill: "greet" }));
  expect(usage).toEqual({
    inputTokens: 800,
    cacheReadTokens: 7200,
    cacheWriteTokens: 80,
    outputTokens: 160,
    requests: 8,
  });
});

test("a second turn has only its own", () => {
  const { events, usage } = turn("resume");
  expect([assistantTexts(events), usage.requests]).toEqual([["It says hello."], 2]);
  expect(toolCallsOf(events)).toMatchObject([{ name: "shell", status: "completed" }]);
});

test("a command that was left in the background is not known to have succeeded", () => {
  const { coverage } = turn("basic", (line) => !line.includes('"toolName":"process"'));
  expect(coverage).toMatchObject({ shellStatus: { status: "partial" } });
});

test("where the session cannot be read, the reply and the usage stand, and the calls are unknown", () => {
  const { events, usage, coverage } = turn("resume", (line) => line.includes('"type":"outcome"'));
  expect([assistantTexts(events), usage.inputTokens, coverage.actions.status]).toEqual([
    ["It says hello."],
    200,
    "partial",
  ]);
});

test("a bad key is not the agent's failure", () => {
  expect(() => turn("error-401")).toThrow(expect.objectContaining({ code: "credentials-rejected" }));
});
