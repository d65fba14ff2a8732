// Runs against a service that limits its rate, fails for a while, or never recovers.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { folderWith, heading, niceeval, row } from "./support/measure.js";

const [ATTEMPTS, PER_SECOND, REPLY_MS] = [200, 10, 200];

const AGENTS = {
  "the chat agent": (url) => `openAiCompatibleAgent({ baseUrl: "${url}", model: "m" })`,
  "an adapter that throws": (url) => `defineAgent({ name: "own", async send() {
    const { ok, status, headers } = await fetch("${url}/chat/completions", { method: "POST" });
    if (!ok) throw Object.assign(new Error("refused"), { status, headers });
    return { status: "completed", events: [] };
  } })`,
};

/** `refuse` gives a status and headers, or nothing. Its argument is the time since the first request. */
async function runAgainst(agent, refuse) {
  let [firstAt, refused] = [undefined, 0];
  const server = createServer((request, response) => {
    const refusal = refuse(performance.now() - (firstAt ??= performance.now()));
    request.resume();
    if (refusal) return (refused++, void response.writeHead(...refusal).end("{}"));
    const reply = { choices: [{ message: { content: "Fine." }, finish_reason: "stop" }] };
    setTimeout(() => response.end(JSON.stringify(reply)), REPLY_MS);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const project = folderWith({
    "niceeval.config.ts": "export default { maxConcurrency: 50 };",
    "experiments/x.ts": `import { defineAgent, openAiCompatibleAgent } from "niceeval/adapter";
      export default { agent: ${agent(`http://127.0.0.1:${server.address().port}`)} };`,
    "evals/e.eval.ts": `export default Array.from({ length: ${ATTEMPTS} }, () => ({ async test(t) { (await t.send("a")).succeeded(); } }));`,
  });
  const measured = await niceeval(project, "run --json report.json", { codes: [0, 3] });
  server.close();
  const { exitCode, experiments } = JSON.parse(readFileSync(join(project, "report.json"), "utf8"));
  return { ...measured, note: `exit ${exitCode}, ${experiments[0].errored} errors, ${refused} refusals` };
}

/** A sliding window, the strictest of the usual kinds. */
function limit(headers) {
  const admitted = [];
  return (now) => {
    if (now - (admitted.at(-PER_SECOND) ?? -Infinity) < 1000) return [429, headers];
    admitted.push(now);
  };
}

heading(`${ATTEMPTS} attempts, 50 at a time`);
for (const [name, agent] of Object.entries(AGENTS)) {
  for (const headers of [{ "retry-after": "1" }, {}]) {
    const result = await runAgainst(agent, limit(headers));
    const ratio = (result.seconds / (ATTEMPTS / PER_SECOND)).toFixed(2);
    const asked = headers["retry-after"] ? "with" : "without";
    row(`${PER_SECOND} a second, ${asked} Retry-After, ${name}`, result, `${ratio} × the limit's time; ${result.note}`);
  }
}
// These only wait, so they run side by side.
const outages = { "An outage of 60 s": (now) => now > 300 && now < 60_300 && [503], "No recovery": () => [503] };
const waiting = Object.entries(outages).flatMap(([work, refuse]) =>
  Object.entries(AGENTS).map(async ([name, agent]) => [`${work}, ${name}`, await runAgainst(agent, refuse)]),
);
for (const [work, result] of await Promise.all(waiting)) row(work, result, result.note);
