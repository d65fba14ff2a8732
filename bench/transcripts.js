// Parses ever longer transcripts of Claude Code, beside JSON.parse alone on the same lines.
import { readFileSync } from "node:fs";
import { shared } from "../dist/adapter.js";

const capture = new URL("../test/fixtures/agent-output/claude-code/basic.stdout.jsonl", import.meta.url);
const steps = `${readFileSync(capture, "utf8").split("\n").slice(1, 6).join("\n")}\n`;

function millisecondsOf(work) {
  const start = performance.now();
  work();
  return Math.round(performance.now() - start);
}

console.table(
  [10, 100].map((megabytes) => {
    const transcript = steps.repeat((megabytes * 1e6) / steps.length);
    const bare = millisecondsOf(() => transcript.split("\n").forEach((line) => line && JSON.parse(line)));
    const ours = millisecondsOf(() => shared.parseClaudeCode(transcript));
    return { megabytes, "JSON.parse ms": bare, "parser ms": ours, ratio: Number((ours / bare).toFixed(1)) };
  }),
);
