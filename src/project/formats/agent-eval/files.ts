import { posix } from "node:path";
import type { StreamEvent } from "../../../core/events.ts";
import { summarizeEvents } from "../../../o11y/summary.ts";
import { walkHost } from "../../../sandbox/host-files.ts";
import type { FileEntry } from "../../../sandbox/provider.ts";

export interface Fixture {
  folder: string;
  prompt: string;
  /** Undefined when only scripts validate. */
  evalFile: string | undefined;
}

/** Where tests find the transcript, and where our own files for the run lie. */
export const OWN_FOLDER = "__agent_eval__";

const HIDDEN = new Set(["EVAL.ts", "EVAL.tsx", "PROMPT.md"]);
const NEVER_COPIED = new Set([".git", ".next", "node_modules", "build", "dist", "pnpm-lock.yaml", "package-lock.json"]);
const TOOLS = "file_read file_write file_edit shell web_fetch web_search glob grep list_dir agent_task unknown".split(
  " ",
);

export const isNeverCopied = (name: string): boolean => NEVER_COPIED.has(name) || name.endsWith(".log");

/** With paths relative to the fixture. */
export function filesOf({ folder }: Fixture): { visible: FileEntry[]; hidden: FileEntry[] } {
  const entries = [...walkHost(folder, (path) => (isNeverCopied(posix.basename(path)) ? "skip" : "take"))];
  const isHidden = ({ path, kind }: FileEntry): boolean => kind !== "folder" && HIDDEN.has(posix.basename(path));
  return { visible: entries.filter((entry) => !isHidden(entry)), hidden: entries.filter(isHidden) };
}

export function resultsOf(events: StreamEvent[]): string {
  const { durationMs: _duration, compactions: _compactions, ...summary } = summarizeEvents(events, { durationMs: 0 });
  const toolCalls = { ...Object.fromEntries(TOOLS.map((tool) => [tool, 0])), ...summary.toolCalls };
  return JSON.stringify({ o11y: events.length > 0 ? { ...summary, toolCalls } : null }, null, 2);
}

/** With PostCSS left to itself, a config of the agent's would run within vitest. */
export const vitestConfig = (evalFile: string): string => `
import { fileURLToPath } from "node:url";
const matchers = fileURLToPath(new URL("./${OWN_FOLDER}/matchers.js", import.meta.url));
export default {
  css: { postcss: {} },
  resolve: { alias: { "@vercel/agent-eval/eval": matchers } },
  test: { include: ["${evalFile}"], setupFiles: [matchers], globals: false, testTimeout: 900_000, hookTimeout: 900_000 },
};
`;

/** Stands for `@vercel/agent-eval/eval`. It asks the judge through files, so the sandbox needs no key and no network. */
export const MATCHERS = `
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
export const environment = Object.freeze({ subject: "environment" });
export const transcript = Object.freeze({ subject: "transcript" });
export const transcriptPath = () => beside("transcript.txt");

async function ask(received, criterion, scored) {
  if (received !== environment && received !== transcript) throw new TypeError("expect() must be given environment or transcript");
  const path = beside(randomUUID());
  writeFileSync(path, JSON.stringify({ subject: received.subject, criterion, scored }));
  renameSync(path, path + ".question");
  while (!existsSync(path + ".answered")) await sleep(25);
  const answer = JSON.parse(readFileSync(path + ".answer", "utf8"));
  if (answer.error) throw new Error(answer.error);
  return answer;
}

expect.extend({
  async toSatisfyCriterion(received, criterion) {
    const { score, reason } = await ask(received, criterion, false);
    return { pass: score === 1, message: () => \`the judge said \${score === 1 ? "yes" : "no"} to "\${criterion}": \${reason}\` };
  },
  async toScoreAtLeast(received, criterion, minimum) {
    const { score, reason } = await ask(received, criterion, true);
    return { pass: score >= minimum, message: () => \`the judge gave \${score}, against \${minimum}, for "\${criterion}": \${reason}\` };
  },
  toContainText(received, wanted) {
    if (received !== transcript) throw new TypeError("toContainText() works only on transcript");
    const isIn = (text) => (typeof wanted === "string" ? text.includes(wanted) : text.search(wanted) >= 0);
    const text = readFileSync(transcriptPath(), "utf8");
    if (text.trim() === "") throw new Error("the transcript is empty");
    if (isIn("")) throw new TypeError("toContainText() was given something that matches empty text");
    const pass = isIn(text);
    return { pass, message: () => \`the transcript \${pass ? "contains" : "does not contain"} \${wanted}\` };
  },
});
`;
