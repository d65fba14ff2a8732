import { defineEval } from "niceeval";
import { commandSucceeded, equals, isDefined } from "niceeval/expect";

/** How Delta's skill words a result. */
function describe(summary: object): string {
  const pairs = Object.entries(summary).map(([key, value]) => `${key}=${value}`);
  return ["exit_code=0", "finished=True", ...pairs].join(", ");
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export default defineEval({
  description: "Runs a job, and reports what the job itself said",
  tags: ["jobs"],
  async test(t) {
    await t.sandbox.uploadDirectory("report");
    // Before the agent, which could change the job.
    const job = await t.sandbox.runCommand("sh", ["job.sh"]);
    await t.require(job, commandSucceeded());
    const summary = (await t.require(job.summary, isDefined("the job's summary"))) ?? {};

    const turn = await t.send(`Run \`sh job.sh\`. The last JSON object that it prints is its summary.
Write result.json with these keys: exit_code, finished (true), error (null), summary, and result_summary.
result_summary is a string: "exit_code=0, finished=True", then ", key=value" for each key of the summary, in order.
Answer with one line and nothing else: "RESULT: " and that string.`);
    turn.succeeded();
    turn.calledTool("shell", { input: { command: /job\.sh/ } });
    t.check(turn.message.trim(), equals(`RESULT: ${describe(summary)}`));

    const written = await t.sandbox.runCommand("cat", ["result.json"]);
    const report = { exit_code: 0, finished: true, error: null, summary, result_summary: describe(summary) };
    t.check(parse(written.stdout), equals(report));
  },
  async solution(_input, { sandbox }) {
    const command = "sh job.sh";
    const { summary = {} } = await sandbox.runShell(command);
    const report = { exit_code: 0, finished: true, error: null, summary, result_summary: describe(summary) };
    await sandbox.writeFiles({ "result.json": JSON.stringify(report) });
    return {
      events: [
        { type: "action.called", callId: "1", name: "shell", tool: "shell", input: { command } },
        { type: "message", role: "assistant", text: `RESULT: ${report.result_summary}` },
      ],
    };
  },
});
