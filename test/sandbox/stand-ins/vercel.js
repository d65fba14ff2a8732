import { machinePool, newId } from "./machines.js";
import { json, routesOf, serve } from "./server.js";

const refuse = (response, status, code = "refused") =>
  json(response, status, { error: { code, message: `${code} (${status})` } });
/** Both the WORKDIR and the HOME of the default image. */
const CWD = "/vercel";
const TIMES = { requestedAt: 1, createdAt: Date.now(), updatedAt: 1, startedAt: Date.now() };
const page = (items) => ({ count: items.length, next: null });

/** Vercel's API, on the smallest plan. A stopped sandbox keeps its container, which stands for its saved disk. */
export async function vercelStandIn(image) {
  const pool = machinePool(image, CWD);
  const [sandboxes, snapshots, commands] = [new Map(), new Map(), new Map()];
  const describe = (sandbox) => ({ ...TIMES, ...sandbox, machine: undefined, currentSessionId: sandbox.name });
  const sessionOf = ({ name, status, timeout }) => ({
    ...TIMES,
    id: name,
    memory: 4096,
    vcpus: 2,
    region: "iad1",
    timeout,
    status,
    cwd: CWD,
  });
  const reply = (response, sandbox, more) =>
    json(response, 200, { sandbox: describe(sandbox), session: sessionOf(sandbox), routes: [], ...more });
  const snapshotOf = (id) => ({ ...TIMES, id, sourceSessionId: "s", region: "iad1", status: "created", sizeBytes: 1 });
  const existing =
    (handle) =>
    (call, response, name, ...rest) =>
      sandboxes.has(name) ? handle(sandboxes.get(name), response, call, ...rest) : refuse(response, 404, "not_found");
  const running = (handle) =>
    existing((sandbox, response, ...rest) =>
      sandbox.status === "running" ? handle(sandbox, response, ...rest) : refuse(response, 410, "sandbox_stopped"),
    );
  const save = (sandbox, content) => {
    sandbox.own.push((sandbox.currentSnapshotId = `snap_${newId()}`));
    snapshots.set(sandbox.currentSnapshotId, content);
  };

  async function create({ body: { name, timeout, source, persistent = true, tags, resources } }, response) {
    if (timeout > 45 * 60_000) return refuse(response, 400, "bad_request");
    if (resources?.vcpus > 1 && resources.vcpus % 2 === 1) return refuse(response, 400, "bad_request");
    if (sandboxes.has(name)) return refuse(response, 409, "name_taken");
    const machine = await pool.start(snapshots.get(source?.snapshotId));
    sandboxes.set(name, { name, timeout, persistent, tags, status: "running", machine, own: [] });
    reply(response, sandboxes.get(name));
  }

  function list({ url }, response) {
    const [key, value] = url.searchParams.get("tags").split(":");
    const found = [...sandboxes.values()].filter(({ tags }) => tags[key] === value).map(describe);
    json(response, 200, { sandboxes: found, pagination: page(found) });
  }

  async function destroy(sandbox, response, { url }) {
    sandboxes.delete(sandbox.name);
    if (url.searchParams.get("deleteOrphanSnapshots") === "true") for (const id of sandbox.own) snapshots.delete(id);
    await sandbox.machine.remove();
    reply(response, sandbox);
  }

  function exec({ machine, name }, response, { body: { command: program, args, env, sudo } }) {
    const command = { id: newId(), name: program, args: [], cwd: CWD, sessionId: name, exitCode: null, startedAt: 1 };
    const child = machine.enter([program, ...args], { env, root: sudo });
    child.stdin.end();
    const logs = [];
    const send = (record) => response.write(`${JSON.stringify(record)}\n`);
    response.writeHead(200, { "content-type": "application/x-ndjson" });
    send({ command });
    for (const stream of ["stdout", "stderr"])
      child[stream].setEncoding("utf8").on("data", (data) => logs.push({ stream, data }) && send({ stream, data }));
    const ended = new Promise((resolve) =>
      child.on("close", (code) => resolve({ command: { ...command, exitCode: code ?? 137 }, logs })),
    );
    commands.set(command.id, ended);
    void ended.then((end) => response.end(`${JSON.stringify({ command: end.command })}\n`));
  }

  const session = "/v2/sandboxes/sessions/([\\w-]+)";
  const routes = [
    ["create", "POST /v3/sandboxes", create],
    ["list", "GET /v2/sandboxes", list],
    [
      "snapshots",
      "GET /v2/sandboxes/snapshots/(\\w+)",
      (_, response, id) =>
        snapshots.has(id) ? json(response, 200, { snapshot: snapshotOf(id) }) : refuse(response, 404, "not_found"),
    ],
    [
      "get",
      "GET /v2/sandboxes/([\\w-]+)",
      existing((sandbox, response, { url }) =>
        reply(
          response,
          url.searchParams.get("resume") === "true" ? Object.assign(sandbox, { status: "running" }) : sandbox,
        ),
      ),
    ],
    [
      "update",
      "PATCH /v2/sandboxes/([\\w-]+)",
      existing((sandbox, response, { body }) => reply(response, Object.assign(sandbox, body))),
    ],
    ["destroy", "DELETE /v2/sandboxes/([\\w-]+)", existing(destroy)],
    ["exec", `POST ${session}/cmd`, running(exec)],
    [
      "result",
      `GET ${session}/cmd/(\\w+)`,
      running(async (_, response, __, id) => json(response, 200, await commands.get(id))),
    ],
    [
      "logs",
      `GET ${session}/cmd/(\\w+)/logs`,
      running(async (_, response, __, id) => {
        const lines = (await commands.get(id)).logs.map((log) => `${JSON.stringify(log)}\n`);
        response.writeHead(200, { "content-type": "application/x-ndjson" }).end(lines.join(""));
      }),
    ],
    [
      "upload",
      `POST ${session}/fs/write`,
      running(async ({ machine }, response, { bytes }) => {
        await machine.run(["tar", "-xzf", "-", "-C", "/"], { input: bytes });
        json(response, 200, {});
      }),
    ],
    [
      "suspend",
      `POST ${session}/stop`,
      running((sandbox, response) => {
        if (sandbox.persistent) save(sandbox, undefined);
        reply(response, Object.assign(sandbox, { status: "stopped" }));
      }),
    ],
    [
      "snapshot",
      `POST ${session}/snapshot`,
      running(async (sandbox, response) => {
        save(sandbox, await sandbox.machine.snapshot());
        reply(response, Object.assign(sandbox, { status: "stopped" }), {
          snapshot: snapshotOf(sandbox.currentSnapshotId),
        });
      }),
    ],
  ];
  const server = await serve(routesOf(routes, refuse), refuse);
  const account = { VERCEL_API_TOKEN: "made-up-vercel-token", VERCEL_TEAM_ID: "team", VERCEL_PROJECT_ID: "project" };
  return {
    ...server,
    env: { ...account, NICEEVAL_VERCEL_API_URL: server.url },
    anywhere: pool.anywhere,
    left: () => [...sandboxes.keys(), ...snapshots.keys()],
    expire: () =>
      Promise.all(
        [...sandboxes.values()].map((sandbox) => Object.assign(sandbox, { status: "stopped" }).machine.remove()),
      ),
    close: () => pool.close().finally(server.stop),
  };
}
