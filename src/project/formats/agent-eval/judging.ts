import type { EvalHost } from "../../../authoring/host.ts";
import { diffOf } from "../../../authoring/sandbox-handle.ts";
import type { StreamEvent } from "../../../core/events.ts";
import { clip } from "../../../core/text.ts";
import { fieldsOf, parseJson, stringOf } from "../../../core/wire.ts";
import type { Sandbox } from "../../../sandbox/sandbox.ts";
import { closedQuestion, rubricQuestion } from "../../../scoring/judge/questions.ts";
import { eventLines } from "../agent-output.ts";
import { OWN_FOLDER } from "./files.ts";

/** About 75,000 tokens. */
const MAX_MATERIAL = 300_000;
const SOURCE_EXTENSIONS =
  "ts tsx js jsx mjs cjs mts json css scss html md mdx vue svelte astro yaml yml toml txt sql".split(" ");

const AWAIT_QUESTION = `until set -- ${OWN_FOLDER}/*.question; [ -f "$1" ]; do sleep 0.1; done; echo "\${1%.question}"; cat "$1" && rm "$1"`;

export interface JudgeContext {
  host: EvalHost;
  /** The agent's own sandbox, which holds no hidden file. */
  workspace: Sandbox;
  task: string;
  events: StreamEvent[];
}

/** Answers the matchers' questions with our judge for as long as `work` runs. */
export async function withJudge<Value>(sandbox: Sandbox, context: JudgeContext, work: Promise<Value>): Promise<Value> {
  const done = new AbortController();
  const serve = async (): Promise<never> => {
    for (;;) {
      const { stdout } = await sandbox.runShell(AWAIT_QUESTION, { signal: done.signal });
      const [path, question = ""] = stdout.split("\n");
      const answer = JSON.stringify(await answerTo(question, context));
      await sandbox.writeFiles({ [`${path}.answer`]: answer, [`${path}.answered`]: "" });
    }
  };
  return Promise.race([work, serve()]).finally(() => done.abort());
}

/** The answer is also an assertion, so a judge that fails errors the attempt whatever the test makes of it. */
async function answerTo(question: string, context: JudgeContext): Promise<object> {
  const { host, task } = context;
  const { subject, criterion: asked, scored } = fieldsOf(parseJson(question));
  const criterion = stringOf(asked);
  if (!criterion?.trim()) return { error: "the criterion must be text" };
  const whole = subject === "transcript" ? eventLines(context.events) : await projectText(context);
  if (whole.length > MAX_MATERIAL) {
    const message = `the judge saw only the first ${MAX_MATERIAL} of ${whole.length} characters`;
    host.feedback.diagnostic({ code: "judge-material-cut", level: "warning", message });
  }
  const material = { task, output: clip(whole, MAX_MATERIAL) };
  const evaluation = await host.ask(
    scored ? rubricQuestion([{ criterion, weight: 1 }], material) : closedQuestion(criterion, material),
  );
  const name = `judge:${scored ? "toScoreAtLeast" : "toSatisfyCriterion"}`;
  host.recording.record({
    name,
    severity: "soft",
    evaluate: () => ({ ...evaluation, detail: criterion, evidence: undefined }),
  });
  return "reason" in evaluation
    ? { error: evaluation.reason }
    : { score: evaluation.score, reason: evaluation.judge?.reasoning };
}

/** What the agent changed comes first, as the end may be cut. */
async function projectText({ host, workspace }: JudgeContext): Promise<string> {
  const diff = diffOf(host.recording.turns);
  const changed = new Set(host.recording.turns.flatMap(({ changes }) => changes?.files.map(({ path }) => path) ?? []));
  changed.delete("package-lock.json");
  const sources = await workspace.readSourceFiles({
    extensions: SOURCE_EXTENSIONS,
    ignoreFiles: ["package-lock.json", "agent-setup.json"],
  });
  return [
    ...[...changed].map(
      (path) => `----- ${path} (changed by the agent) -----\n${diff.get(path) ?? "(deleted, or not text)"}`,
    ),
    ...sources
      .filter(({ path }) => !changed.has(path.replace(/^\.\//, "")))
      .map(({ path, content }) => `----- ${path} -----\n${content}`),
  ].join("\n");
}
