// A scripted stand-in for an agent: it has no model, and knows only the example suite's requests.
// Its edits and commands are real, so the suite tests the harness with no key.
import type { CommandResult, JsonValue, StreamEvent, Turn, TurnInput } from "niceeval";
import { completeCoverage, defineSandboxAgent, type AgentContext } from "niceeval/adapter";

export const scriptedAgent = defineSandboxAgent({
  name: "scripted",
  coverage: completeCoverage,
  async send(input, ctx) {
    if (input.responses) return finishDeletion(input, ctx);
    if (input.text.includes("slugify.js")) return mendSlugify(ctx);
    if (input.text.includes("low.txt")) return reportLowStock(ctx);
    if (input.text.includes("job.sh")) return reportJob(ctx);
    const [, path] = /^Delete (\S+)\.$/.exec(input.text) ?? [];
    if (path) return askToDelete(path, ctx);
    const [, item] = /^(?:How many|And) (\w+)/.exec(input.text) ?? [];
    if (item) return lookUp(item, ctx);
    return { status: "failed", events: [{ type: "error", message: "the script has no answer to this request" }] };
  },
});

async function mendSlugify(ctx: AgentContext): Promise<Turn> {
  const source = await ctx.sandbox.readFile("slugify.js");
  const mended = source.replace('.replace(" ", "-")', '.split(/[^a-z0-9]+/).filter(Boolean).join("-")');
  await ctx.sandbox.writeFiles({ "slugify.js": mended });
  const edit = call("edit", "file_edit", { path: "slugify.js" }, "saved", true);
  const { events } = await shell("node --check slugify.js", ctx);
  return reply("slugify now joins all words and drops punctuation.", [...edit, ...events]);
}

async function reportLowStock(ctx: AgentContext): Promise<Turn> {
  const { events } = await shell("awk -F, '$2 < 50 { print $1 }' stock.csv | sort >low.txt", ctx);
  return reply("The items are in low.txt.", events);
}

async function reportJob(ctx: AgentContext): Promise<Turn> {
  const { events, exitCode, summary = {} } = await shell("sh job.sh", ctx);
  const pairs = Object.entries<unknown>(summary).map(([key, value]) => `${key}=${String(value)}`);
  const line = [`exit_code=${exitCode}`, "finished=True", ...pairs].join(", ");
  const report = { exit_code: exitCode, finished: true, error: null, summary, result_summary: line };
  await ctx.sandbox.writeFiles({ "result.json": JSON.stringify(report) });
  return reply(`RESULT: ${line}`, events);
}

async function lookUp(item: string, ctx: AgentContext): Promise<Turn> {
  const { events, stdout } = await shell(`grep '^${item},' stock.csv`, ctx);
  return reply(`There are ${stdout.trim().split(",")[1]} ${item} in stock.`, events);
}

function askToDelete(path: string, ctx: AgentContext): Turn {
  ctx.session.hold(path);
  const options = [{ id: "approve" }, { id: "deny" }];
  const request = { id: `delete-${path}`, prompt: `Delete ${path}?`, action: "delete", input: { path }, options };
  return { status: "waiting", events: [{ type: "input.requested", request }] };
}

async function finishDeletion({ responses }: TurnInput, ctx: AgentContext): Promise<Turn> {
  const path = ctx.session.take<string>();
  if (responses?.[0]?.optionId !== "approve") return reply(`I left ${path} alone.`, []);
  return reply(`I deleted ${path}.`, (await shell(`rm ${path}`, ctx)).events);
}

async function shell(command: string, ctx: AgentContext): Promise<CommandResult & { events: StreamEvent[] }> {
  const result = await ctx.sandbox.runShell(command);
  const { stdout, exitCode } = result;
  return { ...result, events: call("shell", "shell", { command }, { stdout, exitCode }, exitCode === 0) };
}

function call(
  name: string,
  tool: "shell" | "file_edit",
  input: JsonValue,
  output: JsonValue,
  ok: boolean,
): StreamEvent[] {
  const callId = crypto.randomUUID();
  return [
    { type: "action.called", callId, name, tool, input },
    { type: "action.result", callId, status: ok ? "completed" : "failed", output },
  ];
}

function reply(text: string, work: StreamEvent[]): Turn {
  return { status: "completed", events: [...work, { type: "message", role: "assistant", text }] };
}
