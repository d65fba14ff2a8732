import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { extname } from "node:path";
import { codeOf, messageOf, UsageError } from "../core/errors.ts";
import { appFiles, SERVER_POLICY, toJson, toProblem, toScript } from "./files.ts";
import { isFromOwnPage, readLabelRequest } from "./label-request.ts";
import type { LiveSite } from "./live-site.ts";

const ADDRESS = "127.0.0.1";
/** Any port will do, since a tunnel may change it. A foreign name is how another site would read the results. */
const OWN_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;
const TYPES: Record<string, string> = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };

const HEADERS = {
  "Content-Security-Policy": `${SERVER_POLICY}; frame-ancestors 'none'`,
  "Cross-Origin-Resource-Policy": "same-origin",
  "Cross-Origin-Opener-Policy": "same-origin",
  "X-Content-Type-Options": "nosniff",
  "Referrer-Policy": "no-referrer",
  "Cache-Control": "no-store",
};

interface Reply {
  status: number;
  body: string;
  type?: string;
}

/** Resolves to the page's address. A request names a document, and is never used as a path on disk. */
export async function serve(site: LiveSite, port: number): Promise<string> {
  const files = appFiles("served");
  const server = createServer((request, response) => {
    void answer(request, site, files).then((reply) => send(response, reply));
  });
  try {
    await once(server.listen(port, ADDRESS), "listening");
  } catch (error) {
    const why = codeOf(error) === "EADDRINUSE" ? "it is in use" : messageOf(error);
    throw new UsageError(`cannot listen on port ${port}: ${why}`, "Give another --port, or none for any free one.");
  }
  const bound = server.address();
  return `http://${ADDRESS}:${typeof bound === "object" ? bound?.port : port}/`;
}

async function answer(request: IncomingMessage, site: LiveSite, files: Map<string, string>): Promise<Reply> {
  const { headers, method, url = "/" } = request;
  if (!OWN_HOST.test(headers.host ?? "")) return { status: 403, body: `Open this page at ${ADDRESS} or localhost.\n` };
  if (method === "POST" && url === "/labels") return saveLabel(request, site);
  if (method !== "GET" && method !== "HEAD") return { status: 405, body: "The viewer writes only labels.\n" };
  const path = url.replace(/\?.*/, "").slice(1) || "index.html";
  const name = /^data\/(.+)\.js$/.exec(path)?.[1];
  if (name && headers["sec-fetch-site"]?.endsWith("-site"))
    return { status: 403, body: "Only the viewer may load this.\n" };
  const body = name ? await scriptOf(site, name) : files.get(path);
  return body === undefined ? { status: 404, body: "Not found.\n" } : { status: 200, body, type: TYPES[extname(path)] };
}

async function saveLabel(request: IncomingMessage, site: LiveSite): Promise<Reply> {
  if (!isFromOwnPage(request)) return { status: 403, body: "Only the viewer may save a label.\n" };
  const type = "application/json";
  try {
    return { status: 200, type, body: toJson({ value: await site.label(await readLabelRequest(request)) }) };
  } catch (error) {
    return { status: 400, type, body: toJson(toProblem(error)) };
  }
}

async function scriptOf(site: LiveSite, name: string): Promise<string | undefined> {
  try {
    const value = await site.document(name);
    return value === undefined ? undefined : toScript({ value });
  } catch (error) {
    return toScript(toProblem(error));
  }
}

function send(response: ServerResponse, { status, body, type = "text/plain" }: Reply): void {
  response.writeHead(status, { ...HEADERS, "Content-Type": `${type}; charset=utf-8` }).end(body);
}
