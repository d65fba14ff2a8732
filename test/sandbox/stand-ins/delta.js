import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { machinePool, newId } from "./machines.js";
import { serve } from "./server.js";

const FLAGS_1_0 = "--image --cpu --memory --gpu --gpu-mem --max-life --provider --no-auto-cleanup".split(" ");
const FLAGS_1_1 = [...FLAGS_1_0, "--image-name", "--idempotency-key", "--shared-workspace", "--gpu-type"];
const NAMES = { "run-bg": "exec", kill: "destroy" };
const WITH_VALUES = ["command", "timeout", "path", "source", "target", "execution-id", "max-life"];

const envelope = (body) => `${JSON.stringify({ ...body, _notice: { update: "a newer version exists" } }, null, 2)}\n`;
const answer = (response, data) => response.end(envelope({ ok: true, data }));
const failure = (response, type, message) =>
  response.writeHead(400).end(envelope({ ok: false, error: { type, message } }));
const refuse = (response, status) => failure(response, status === 401 ? "auth" : "api", `HTTP ${status}`);

/** What `bin/delta-cli` answers, written from the program's documents. `streams: false` is a server without frames. */
export async function deltaStandIn(image, { version, streams = true, credentials = true }) {
  const pool = machinePool(image, "/home/user");
  const [sandboxes, logs] = [new Map(), new Map()];
  const isNew = version.startsWith("1.1.");
  const known = isNew ? FLAGS_1_1 : FLAGS_1_0;
  const remove = (sandbox) => sandboxes.delete(sandbox.id) && sandbox.machine.remove();

  async function create(response, flags) {
    if (flags.help) return response.end(known.map((flag) => `      ${flag} string\n`).join(""));
    const unknown = Object.keys(flags).find((flag) => !known.includes(`--${flag}`));
    if (unknown) return failure(response, "validation", `unknown flag: --${unknown}`);
    const key = flags["idempotency-key"];
    const sandbox = [...sandboxes.values()].find((each) => key && each.key === key) ?? {
      id: newId(),
      key,
      machine: await pool.start(),
    };
    sandboxes.set(sandbox.id, sandbox);
    answer(response, { sandbox_id: sandbox.id });
  }

  async function exec({ machine }, response, { command, "no-summary": noSummary }) {
    const id = newId();
    const send = (frame) => streams && response.write(`data: ${JSON.stringify(frame)}\n\n`);
    const child = machine.enter(["sh", "-c", command]);
    child.stdin.end();
    send({ type: "init", execution_id: id });
    // Frames lose their line breaks.
    const lines = [];
    createInterface({ input: child.stdout }).on("line", (data) => lines.push(data) && send({ type: "stdout", data }));
    child.stderr.resume();
    const [code] = await once(child, "close");
    const result = { execution_id: id, exit_code: code ?? 137, log_file: `/tmp/${id}.json` };
    logs.set(result.log_file, JSON.stringify({ ...result, stdout: lines.join("\n"), finished: true }));
    // The documents name no limit for a summary, so this one is made up, to see that none is relied on.
    const object = lines.slice(-50).findLast((line) => /^\{.*\}$/.test(line) && line.length < 65_536);
    if (object && !noSummary) result.result_summary = JSON.parse(object);
    if (!streams) return answer(response, { ...result, finished: true });
    send({ type: "complete", ...result, stdout: lines.join("") });
    response.end(code === 0 ? "" : envelope({ ok: false, error: { type: "command_failed", message: "it failed" } }));
  }

  const onSandbox = {
    "run-bg": exec,
    status: (_, response) => answer(response, { status: "running" }),
    cancel: (_, response) => answer(response, {}),
    kill: (sandbox, response) => remove(sandbox).then(() => answer(response, {})),
    read: (_, response, { path }) => answer(response, { content: logs.get(path) }),
    async upload({ machine }, response, { source, target }) {
      const input = execFileSync("tar", ["-c", "-C", source, "."], { maxBuffer: 2 ** 30 });
      await machine.run(["sh", "-c", 'mkdir -p "$0" && tar -x -C "$0"', target], { input });
      answer(response, {});
    },
    ...(isNew && { extend: (_, response) => answer(response, {}) }),
  };

  function route(call) {
    const args = Buffer.from(`${call.bytes}`, "base64").toString().split("\0").slice(0, -1);
    const options = Object.fromEntries(WITH_VALUES.map((name) => [name, { type: "string" }]));
    const {
      values,
      positionals: [group, verb, id],
    } = parseArgs({ args, options, strict: false });
    call.flags = values;
    if (values.version) return ["check", (response) => response.end(`delta-cli version ${version}\n`)];
    if (group === "auth")
      return ["check", (response) => answer(response, { method: credentials ? "api_key" : "none" })];
    if (verb === "create") return [values.help ? "check" : "create", (response) => create(response, values)];
    return [
      NAMES[verb] ?? verb,
      (response) => {
        if (!onSandbox[verb]) return failure(response, "validation", `unknown command ${verb}`);
        return sandboxes.has(id)
          ? onSandbox[verb](sandboxes.get(id), response, values)
          : failure(response, "not_found", "no such sandbox");
      },
    ];
  }

  const server = await serve(route, refuse);
  return {
    ...server,
    env: { DELTA_INFRA_BASE_URL: server.url, PATH: join(import.meta.dirname, "bin") + delimiter + process.env.PATH },
    anywhere: pool.anywhere,
    left: () => [...sandboxes.keys()],
    expire: () => Promise.all([...sandboxes.values()].map(remove)),
    close: () => pool.close().finally(server.stop),
  };
}
