import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import { codeOf } from "../../core/errors.ts";
import type { TraceSpan } from "../../core/trace.ts";
import { MAX_BODY_BYTES, decodeSpans } from "./decode.ts";

export interface Receiver {
  port: number;
  close(): Promise<void>;
}

/** Finds the handler for what is posted to `/<token>/v1/traces`. For `/v1/traces` the token is empty. */
export type Route = (token: string) => ((spans: TraceSpan[]) => void) | undefined;

/** An OTLP/HTTP receiver for traces. Logs and metrics are acknowledged and dropped, so that exporters do not retry. */
export async function startReceiver(address: { host: string; port?: number }, route: Route): Promise<Receiver> {
  const server = createServer((request, response) => {
    void receive(request, route).then((status) => {
      const isJson = request.headers["content-type"]?.includes("json");
      response.writeHead(status, {
        "content-type": isJson ? "application/json" : "application/x-protobuf",
        ...(status !== 200 && { connection: "close" }),
      });
      response.end(isJson ? "{}" : "");
    });
  });
  await once(server.listen(address.port ?? 0, address.host).unref(), "listening");
  const bound = server.address();
  return {
    port: typeof bound === "object" && bound ? bound.port : 0,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

async function receive(request: IncomingMessage, route: Route): Promise<number> {
  const [, token = "", signal] = request.url?.match(/^(?:\/(\w+))?\/v1\/(traces|logs|metrics)$/) ?? [];
  const take = signal && route(token);
  if (!take) return 404;
  if (request.method !== "POST") return 405;
  try {
    const bytes = await bodyOf(request);
    if (!bytes) return 413;
    const { "content-type": contentType, "content-encoding": contentEncoding } = request.headers;
    if (signal === "traces") take(decodeSpans({ bytes, contentType, contentEncoding }));
    return 200;
  } catch (error) {
    return codeOf(error) === "ERR_BUFFER_TOO_LARGE" ? 413 : 400;
  }
}

async function bodyOf(request: IncomingMessage): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
