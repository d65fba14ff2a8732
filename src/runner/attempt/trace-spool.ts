import { randomUUID } from "node:crypto";
import type { TraceSpan } from "../../core/trace.ts";
import { MAX_BODY_BYTES, decodeSpans } from "../../o11y/otlp/decode.ts";
import type { Instance } from "../../sandbox/provider.ts";

const MAX_SPOOL_BYTES = 2 * MAX_BODY_BYTES;
const START_TIMEOUT_MS = 30_000;

/** Runs in the sandbox. It prints its port, then appends each export to a file, as one line. */
const SPOOLER = `
let room = ${MAX_SPOOL_BYTES};
const server = require("http").createServer((request, response) => {
  const chunks = [];
  request.on("data", (chunk) => request.url === "/v1/traces" && (room -= chunk.length) >= 0 && chunks.push(chunk));
  request.on("end", () => {
    const { "content-type": type = "", "content-encoding": encoding } = request.headers;
    const line = [type, encoding, Buffer.concat(chunks).toString("base64")].join("|");
    if (chunks.length > 0) require("fs").appendFileSync(process.argv[1], line + "\\n");
    response.writeHead(200, { "content-type": type }).end(type.includes("json") ? "{}" : "");
  });
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
`;

/**
 * Receives traces inside a sandbox that cannot reach the host, at the price of one command and one read.
 * Undefined when the sandbox has no Node.
 */
export async function startSpool(
  instance: Instance,
): Promise<{ endpoint: string; drain(): Promise<TraceSpan[]> } | undefined> {
  const path = `/tmp/niceeval-traces-${randomUUID()}`;
  const output: Uint8Array[] = [];
  await instance.exec({
    argv: ["sh", "-c", '(node -e "$1" "$2" </dev/null 2>/dev/null &) | head -n 1', "sh", SPOOLER, path],
    signal: AbortSignal.timeout(START_TIMEOUT_MS),
    onStdout: (chunk) => void output.push(chunk),
  });
  const port = Number(Buffer.concat(output).toString());
  if (!port) return undefined;
  return {
    endpoint: `http://127.0.0.1:${port}/v1/traces`,
    drain: async () =>
      new TextDecoder()
        .decode(await instance.read(path))
        .split("\n")
        .flatMap(spansOfLine),
  };
}

function spansOfLine(line: string): TraceSpan[] {
  const [contentType, contentEncoding, body = ""] = line.split("|");
  try {
    return decodeSpans({ bytes: Buffer.from(body, "base64"), contentType, contentEncoding });
  } catch {
    // A damaged export costs only its own spans, as it does at the host's receiver.
    return [];
  }
}
