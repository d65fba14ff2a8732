import { once } from "node:events";
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";
import { apis } from "./apis.js";

const USAGE = { input: 100, cacheRead: 900, cacheWrite: 10, output: 20, reasoning: 5 };

/**
 * A model that says what it is told to, over Anthropic's, OpenAI's (Responses and chat) and Gemini's APIs.
 *
 * `script` is a list of replies, or a function from a request to its reply. The last reply of a list is repeated, so
 * that retrying does not get past an error. A reply is one of:
 * - `{ text?, calls?: [{ name, input }], usage?, cut? }`, where `cut` ends the stream half way;
 * - `{ status, headers?, body? }`;
 * - `{ hang: true }`, or `{ reset: true }`, which breaks the connection before any answer.
 */
export async function startModelServer(script, { host = "127.0.0.1", port = 0 } = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const path = request.url.split("?")[0];
    const api = apis.find(({ route }) => route.test(path));
    if (!api || request.method !== "POST") return void response.writeHead(404).end();
    const seen = { path, headers: request.headers, body: JSON.parse(await readText(request)), at: Date.now() };
    const index = requests.push(seen) - 1;
    const reply = Array.isArray(script) ? script[Math.min(index, script.length - 1)] : await script(seen, index);
    if (reply.status) sendStatus(response, reply);
    else if (reply.reset) request.socket.resetAndDestroy();
    else if (!reply.hang) sendReply(response, api, seen, reply, index);
  });
  await once(server.listen(port, host), "listening");
  return {
    port: server.address().port,
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    close: () => server.close().closeAllConnections(),
  };
}

function sendStatus(response, { status, headers, body }) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(body ?? JSON.stringify({ error: { code: status, type: "api_error", message: `scripted ${status}` } }));
}

function sendReply(response, api, { path, body }, { text = "", calls = [], usage, cut }, index) {
  const reply = {
    id: `reply_${index}`,
    model: body.model,
    text,
    calls: calls.map((call, position) => ({ id: `call_${index}_${position}`, ...call })),
    usage: { ...USAGE, ...usage },
  };
  if (!body.stream && !path.endsWith("streamGenerateContent")) {
    if (cut) return response.writeHead(200).write("{", () => response.destroy());
    return sendStatus(response, api.body ? { status: 200, body: JSON.stringify(api.body(reply)) } : { status: 400 });
  }
  const frames = api.frames(reply);
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const frame of cut ? frames.slice(0, frames.length / 2) : frames) {
    const data = typeof frame === "string" ? frame : JSON.stringify(frame);
    response.write(`${frame.type ? `event: ${frame.type}\n` : ""}data: ${data}\n\n`);
  }
  response.end();
}
