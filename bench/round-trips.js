// Counts the calls to each provider in a two-turn attempt. Run it under .ci/with-services.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { services } from "../test/sandbox/stand-ins/index.js";
import { cli, folderWith, measure } from "./support/measure.js";

const node = process.env.NICEEVAL_TEST_NODE24;
if (!node) {
  console.log("\nround-trips needs the test services: sudo .ci/with-services npm run bench -- round-trips");
  process.exit(0);
}

/** Made once for a run, however many attempts it has. */
const PER_RUN = ["check", "list"];
const AGENT_COMMANDS = 2;

function project(factory, options, traced) {
  return folderWith({
    "niceeval.config.ts": "export default {};",
    "experiments/shell.ts": `import { defineSandboxAgent } from "niceeval/adapter";
      import { ${factory} } from "niceeval/sandbox";
      export default { sandbox: ${factory}(${JSON.stringify(options)}), agent: defineSandboxAgent({
        name: "shell", async setup() {}, ${traced ? 'tracing: { protocol: "http/json" },' : ""}
        async send({ text }, ctx) { await ctx.sandbox.runShell(text); return { status: "completed", events: [] }; } }) };`,
    "evals/task.eval.ts": `export default { async test(t) {
      await t.send("echo 1 >a"); await t.send("echo 2 >b"); t.sandbox.fileChanged("b"); } };`,
  });
}

/** The real engine, behind a proxy that notes each request. */
async function countedEngine() {
  const calls = [];
  const proxy = createServer({ allowHalfOpen: true }, (client) => {
    const engine = connect(process.env.DOCKER_HOST.replace("unix://", ""));
    client.on("data", (chunk) => {
      const [, path] = /^(?:GET|POST|DELETE) (\/\S*) HTTP/.exec(chunk) ?? [];
      if (path) calls.push({ name: /^\/(_ping|images\/|containers\/json)/.test(path) ? "check" : path });
    });
    client
      .on("error", () => {})
      .pipe(engine.on("error", () => {}))
      .pipe(client);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return { calls, env: { DOCKER_HOST: `tcp://127.0.0.1:${proxy.address().port}` }, close: () => proxy.close() };
}

async function count(name, { factory, options = {}, start }, traced) {
  const service = await start();
  try {
    await measure(node, [cli, "run"], {
      cwd: project(factory, options, traced),
      env: { ...service.env, HOME: folderWith({}) },
    });
    const { length } = service.calls.filter((call) => !PER_RUN.includes(call.name));
    // Over a channel, a command is no call.
    const perCommand = /Docker|Kubernetes/.test(name) ? 0 : name.includes("without a stream") ? 2 : 1;
    return length - AGENT_COMMANDS * perCommand;
  } finally {
    await service.close();
  }
}

console.log(
  "\n### Calls to the provider in a two-turn attempt\n\n| Provider | Calls | With tracing |\n| --- | --- | --- |",
);
const docker = { factory: "dockerSandbox", options: { image: "niceeval-test:debian" }, start: countedEngine };
for (const [name, service] of Object.entries({ Docker: docker, ...services })) {
  console.log(`| ${name} | ${await count(name, service, false)} | ${await count(name, service, true)} |`);
}
