import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

export function json(response, status, body) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

/**
 * A loopback server that records its calls, and fails them on demand.
 * `route(call)` gives `[name, handle]`; `refuse(response, status)` writes the service's own kind of error.
 */
export async function serve(route, refuse) {
  const [calls, faults, streams] = [[], [], new Set()];
  const track = (socket) => streams.has(socket) || streams.add(socket.on("close", () => streams.delete(socket)));

  const server = createServer(async (request, response) => {
    const bytes = await buffer(request).catch(() => Buffer.alloc(0));
    const url = new URL(request.url, "http://127.0.0.1");
    const body = /^application\/([\w-]+patch\+)?json/.test(request.headers["content-type"]) ? bytes.toString() : "";
    const call = { method: request.method, url, headers: request.headers, bytes, body: JSON.parse(body || "{}") };
    const [name, handle] = route(call);
    calls.push({ name, ...call });
    const fault = faults.find((each) => each.name === name && each.times-- > 0)?.fault;
    if (typeof fault === "number") return refuse(response, fault);
    if (fault === "reset") response.write = response.end = () => request.socket.destroy();
    if (name === "exec") track(request.socket);
    await handle(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    server,
    track,
    url: `http://127.0.0.1:${server.address().port}`,
    calls,
    named: (name) => calls.filter((call) => call.name === name),
    /** `fault` is a status, or "reset": the call takes effect, and its answer is lost. */
    fail: (name, fault, times = 1) => void faults.push({ name, fault, times }),
    cutStreams: () => streams.forEach((socket) => socket.destroy()),
    stop() {
      streams.forEach((socket) => socket.destroy());
      server.close().closeAllConnections();
    },
  };
}

/** Routes by a table of `[name, "METHOD /path", handle(call, response, ...groups)]`, where the path is a pattern. */
export function routesOf(table, refuse) {
  return (call) => {
    for (const [name, pattern, handle] of table) {
      const match = new RegExp(`^${pattern}$`).exec(`${call.method} ${call.url.pathname}`);
      if (match) return [name, (response) => handle(call, response, ...match.slice(1))];
    }
    return ["unknown", (response) => refuse(response, 501)];
  };
}
