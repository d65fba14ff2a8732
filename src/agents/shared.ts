import type { StreamEvent } from "../core/events.ts";
import type { Usage } from "../core/usage.ts";
import { fieldsOf, parseJson, stringOf } from "../core/wire.ts";
import { BubTranscript } from "../o11y/transcripts/bub.ts";
import { ClaudeCodeTranscript } from "../o11y/transcripts/claude-code.ts";
import { CodexTranscript } from "../o11y/transcripts/codex.ts";
import { Recording } from "../o11y/transcripts/recording.ts";
import type { Transcript } from "../o11y/transcripts/transcript.ts";
import type { CommandResult, Sandbox } from "../sandbox/sandbox.ts";
import { quote, words } from "../sandbox/shell.ts";
import { writeAgentSetup } from "./manifest.ts";
import { installSkills, installedSkillNames } from "./skills.ts";
import { appendFile, mustRun, outputTail, shellPath, writeFile } from "./workspace.ts";

export interface ParsedTranscript {
  events: StreamEvent[];
  usage: Usage;
  compactions: number;
  /** False when a line was damaged or past a limit. */
  parseSuccess: boolean;
}

/** Helpers for writing an adapter for a CLI. */
export const shared = {
  ensureInstalled,
  writeFile,
  captureLatestJsonl,
  installSkills,
  appendProjectInstruction,
  excludeFromDiff,
  writeAgentSetup,
  shellQuote: quote,
  extractJsonlFromStdout,
  firstJsonField,
  codexThreadId: (stdout: string | undefined): string | undefined => firstJsonField(stdout, "thread_id"),
  sessionIdFromClaudeTranscript: (raw: string | undefined): string | undefined =>
    firstJsonField(raw, "sessionId") ?? firstJsonField(raw, "session_id"),
  diagnoseFailure,
  installedSkillNames,
  skillDiscoveryInstruction,
  parseClaudeCode: (raw: string | undefined): ParsedTranscript => parseWhole(new ClaudeCodeTranscript(), raw),
  parseCodex: (raw: string | undefined): ParsedTranscript => parseWhole(new CodexTranscript(), raw),
  parseBub: (raw: string | undefined): ParsedTranscript => parseWhole(new BubTranscript(), raw),
};

export type Shared = typeof shared;

const installs = new WeakMap<Sandbox, Set<string>>();

/** Runs an install command, once per sandbox. */
async function ensureInstalled(sandbox: Sandbox, command: string, args: string[] = []): Promise<void> {
  const script = words([command, ...args]);
  const done = installs.get(sandbox) ?? new Set();
  if (!done.has(script)) await mustRun(sandbox, `run ${command}`, script);
  installs.set(sandbox, done.add(script));
}

/** The newest `.jsonl` file under a folder. */
async function captureLatestJsonl(sandbox: Sandbox, dir: string): Promise<string | undefined> {
  const found = await sandbox.runShell(`find ${shellPath(dir)} -type f -name '*.jsonl' -exec ls -t {} + | head -n 1`);
  const path = found.stdout.trim();
  return path ? sandbox.readFile(path) : undefined;
}

function appendProjectInstruction(sandbox: Sandbox, text: string, file = "AGENTS.md"): Promise<void> {
  return appendFile(sandbox, file, `\n${text}\n`);
}

/** Hides setup's files from the workspace's own git. An attempt's diff never has them: it holds only turns' changes. */
async function excludeFromDiff(sandbox: Sandbox, paths: readonly string[]): Promise<void> {
  const script = "[ ! -d .git ] || { mkdir -p .git/info && cat >> .git/info/exclude; }";
  await mustRun(sandbox, "write .git/info/exclude", script, { stdin: `\n${paths.join("\n")}\n` });
}

function extractJsonlFromStdout(stdout: string | undefined): string | undefined {
  const lines = (stdout ?? "").split("\n").map((line) => line.trim());
  return lines.filter((line) => line.startsWith("{") && line.endsWith("}")).join("\n") || undefined;
}

function firstJsonField(raw: string | undefined, field: string): string | undefined {
  for (const line of raw?.split("\n") ?? []) {
    const value = line.includes(field) ? stringOf(fieldsOf(parseJson(line))[field]) : undefined;
    if (value) return value;
  }
  return undefined;
}

/** One message that says why a CLI failed. */
function diagnoseFailure(result: CommandResult, events: readonly StreamEvent[], raw: string | undefined): string {
  const lastError = events.findLast((event) => event.type === "error")?.message;
  const clues = [`exit code ${result.exitCode}`, !raw && "no transcript", lastError, outputTail(result)];
  return clues.filter(Boolean).join("; ");
}

function skillDiscoveryInstruction(dir: string, names: readonly string[]): string {
  const files = names.map((name) => `- ${dir}/${name}/SKILL.md`);
  return ["## Skills", "", "Before you start, read any of these that bears on the task, and follow it:", ...files].join(
    "\n",
  );
}

function parseWhole(transcript: Transcript, raw = ""): ParsedTranscript {
  const recording = new Recording(transcript);
  recording.write(raw);
  recording.end();
  return {
    events: recording.events,
    usage: transcript.usage ?? { inputTokens: 0, outputTokens: 0 },
    compactions: recording.events.filter((event) => event.type === "compaction").length,
    parseSuccess: transcript.gaps.messages === undefined,
  };
}
