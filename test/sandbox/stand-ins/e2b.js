import { machinePool, newId } from "./machines.js";
import { json, routesOf, serve } from "./server.js";

const refuse = (response, code, message = `refused with ${code}`) => json(response, code, { code, message });

function frame(flag, message) {
  const body = Buffer.from(JSON.stringify(message));
  const header = Buffer.of(flag, 0, 0, 0, 0);
  header.writeUInt32BE(body.length, 1);
  return Buffer.concat([header, body]);
}

/** E2B's control plane and in-sandbox daemon, on the smallest plan. It forgets idempotency keys at once. */
export async function e2bStandIn(image, { limit = 20 } = {}) {
  const pool = machinePool(image, "/home/user");
  const [sandboxes, snapshots] = [new Map(), new Map()];
  let starting = 0;
  const describe = (sandbox) => ({ ...sandbox, machine: undefined });
  const remove = (sandbox) => sandboxes.delete(sandbox.sandboxID) && sandbox.machine.remove();
  const existing = (handle) => (call, response, id) =>
    sandboxes.has(id) ? handle(sandboxes.get(id), response, call) : refuse(response, 404);
  const inside = (handle) => (call, response) => {
    const sandbox = sandboxes.get(call.headers["e2b-sandbox-id"]);
    return sandbox?.state === "running"
      ? handle(sandbox, response, call)
      : refuse(response, 502, "The sandbox was not found");
  };

  async function create({ body: { templateID, timeout, metadata } }, response) {
    if (timeout > 3600) return refuse(response, 400, "Timeout cannot be greater than 1 hours");
    if (templateID !== "base" && !snapshots.has(templateID)) return refuse(response, 404, "template not found");
    if (starting + [...sandboxes.values()].filter(({ state }) => state === "running").length >= limit)
      return refuse(response, 429, `you have reached the maximum number of concurrent E2B sandboxes (${limit})`);
    starting++;
    const machine = await pool.start(snapshots.get(templateID));
    await machine.run(["sh", "-c", "echo 'echo Welcome; echo to E2B >&2' >~/.profile"]);
    const times = { startedAt: new Date(), endAt: new Date(Date.now() + timeout * 1000) };
    const sandbox = {
      sandboxID: newId(),
      templateID,
      metadata,
      state: "running",
      envdVersion: "0.6.4",
      ...times,
      machine,
    };
    sandboxes.set(sandbox.sandboxID, sandbox);
    starting--;
    json(response, 201, describe(sandbox));
  }

  function list({ url }, response) {
    const wanted = [...new URLSearchParams(url.searchParams.get("metadata") ?? "")];
    const matches = ({ metadata }) => wanted.every(([key, value]) => metadata[key] === decodeURIComponent(value));
    json(response, 200, [...sandboxes.values()].filter(matches).map(describe));
  }

  function exec({ machine }, response, { bytes, headers }) {
    const { cmd, args, envs } = JSON.parse(bytes.subarray(5)).process;
    const child = machine.enter([cmd, ...args], {
      env: envs,
      root: headers.authorization === `Basic ${btoa("root:")}`,
    });
    child.stdin.end();
    response.writeHead(200, { "content-type": "application/connect+json" });
    const send = (event) => response.write(frame(0, { event }));
    send({ start: { pid: child.pid } });
    for (const name of ["stdout", "stderr"])
      child[name].on("data", (data) => send({ data: { [name]: data.toString("base64") } }));
    child.on("close", (code) => {
      send({ end: { exitCode: code ?? -1, exited: code !== null, status: "ended" } });
      response.end(frame(2, {}));
    });
  }

  async function upload({ machine }, response, { bytes, headers }) {
    const file = (await new Response(bytes, { headers }).formData()).get("file");
    await machine.run(["sh", "-c", 'cat >"$0"', file.name], { input: Buffer.from(await file.arrayBuffer()) });
    json(response, 200, [{ path: file.name, name: file.name, type: "file" }]);
  }

  const snapshotInfo = (name) => ({ snapshotID: name, names: [`team/${name}:default`] });
  const setState = (state, status) => (sandbox, response) =>
    json(response, status, describe(Object.assign(sandbox, { state })));
  const routes = [
    ["create", "POST /v2/sandboxes", create],
    ["list", "GET /v2/sandboxes", list],
    ["get", "GET /sandboxes/(\\w+)", existing((sandbox, response) => json(response, 200, describe(sandbox)))],
    [
      "destroy",
      "DELETE /sandboxes/(\\w+)",
      existing((sandbox, response) => remove(sandbox).then(() => json(response, 204))),
    ],
    ["suspend", "POST /sandboxes/(\\w+)/pause", existing(setState("paused", 204))],
    ["wake", "POST /v2/sandboxes/(\\w+)/connect", existing(setState("running", 200))],
    ["exec", "POST /process.Process/Start", inside(exec)],
    ["upload", "POST /files", inside(upload)],
    ["health", "GET /health", inside((_, response) => json(response, 204))],
    [
      "snapshot",
      "POST /sandboxes/(\\w+)/snapshots",
      existing(async ({ machine }, response, { body: { name } }) => {
        snapshots.set(name, await machine.snapshot());
        json(response, 201, snapshotInfo(name));
      }),
    ],
    [
      "snapshots",
      "GET /snapshots",
      ({ url }, response) => {
        const names = [...snapshots.keys()].filter((name) => (url.searchParams.get("name") ?? name) === name);
        json(response, 200, names.map(snapshotInfo));
      },
    ],
    [
      "forget",
      "DELETE /templates/(.+)",
      (_, response, name) => (snapshots.delete(name) ? json(response, 204) : refuse(response, 404)),
    ],
  ];
  const server = await serve(routesOf(routes, refuse), refuse);
  return {
    ...server,
    env: { E2B_API_KEY: "e2b_made_up_key", E2B_API_URL: server.url, E2B_SANDBOX_URL: server.url },
    anywhere: pool.anywhere,
    left: () => [...sandboxes.keys(), ...snapshots.keys()],
    expire: () => Promise.all([...sandboxes.values()].map(remove)),
    close: () => pool.close().finally(server.stop),
  };
}
