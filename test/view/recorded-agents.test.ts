// Output that the real agent CLIs wrote, through their parsers and a run, to the page.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ClaudeCodeTranscript } from "../../src/o11y/transcripts/claude-code.ts";
import { CodexTranscript } from "../../src/o11y/transcripts/codex.ts";
import { GeminiTranscript } from "../../src/o11y/transcripts/gemini.ts";
import { OpencodeTranscript } from "../../src/o11y/transcripts/opencode.ts";
import { Recording } from "../../src/o11y/transcripts/recording.ts";
import { direct, evals } from "../support/suites.ts";
import { hasChromium, inOrder, lastingProject, useChromium } from "./support.ts";

const PARSERS = {
  "claude-code": ClaudeCodeTranscript,
  codex: CodexTranscript,
  "gemini-cli": GeminiTranscript,
  opencode: OpencodeTranscript,
};
const CASES = ["basic", "tool-failed", "error-500"];

/** Their output does not show every failure: Codex leaves out a patch that fails, and Gemini a command's exit code. */
const FAILED_CALLS = {
  "claude-code": ["Bash", "Edit"],
  codex: ["command_execution"],
  "gemini-cli": ["replace"],
  opencode: ["bash", "edit"],
};

const read = (cli, file) => readFileSync(join(import.meta.dirname, "../fixtures/agent-output", cli, file), "utf8");
const expectation = (cli, name) => JSON.parse(read(cli, `${name}.expect.json`));

function turnOf(cli, name) {
  const { observed, outcome } = expectation(cli, name);
  const recording = new Recording(new PARSERS[cli]());
  recording.write(read(cli, `${name}.stdout.jsonl`));
  recording.end({ exitCode: observed.exitCode });
  return { events: recording.events, status: outcome === "ok" ? "completed" : "failed" };
}

describe.skipIf(!hasChromium)("a recorded conversation in the viewer", () => {
  const clis = Object.keys(PARSERS);
  const turns = Object.fromEntries(clis.flatMap((cli) => CASES.map((name) => [`${cli} ${name}`, turnOf(cli, name)])));
  const sends = (cli) => CASES.map((name) => `await t.send("${cli} ${name}");`).join("");
  const app = lastingProject({
    "niceeval.config.ts": "export default {};",
    "experiments/x.ts": direct({ send: `return ${JSON.stringify(turns)}[input.text];` }),
    "evals/e.eval.ts": evals(Object.fromEntries(clis.map((cli) => [cli, sends(cli)]))),
  });
  const open = useChromium();
  let viewer;
  beforeAll(async () => {
    await app.run("run --json report.json");
    viewer = await app.view();
  });
  afterAll(() => viewer?.stop());

  test.each(clis)("of %s has its turns, replies and failures", async (cli) => {
    const { locator } = app.json("report.json").results.find(({ id }) => id === `e/${cli}`);
    const page = await open(`${viewer.url}#/attempt/${locator}?tab=conversation`, {
      viewport: { width: 1280, height: 2000 },
    });
    await page.waitForSelector(".entry.error");
    const [basic, failing] = CASES.map((name) => expectation(cli, name));
    const text = await page.innerText(".virtual");
    inOrder(text, ["turn 1\n", basic.finalMessage, "turn 2\n", failing.finalMessage, "turn 3 failed", "Error"]);
    expect(text).not.toMatch(/no result|result follows/);
    expect(await page.locator(".call:has(.mark.failed) b").allInnerTexts()).toEqual(FAILED_CALLS[cli]);
  });
});
