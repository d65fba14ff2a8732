import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { defineAgent, defineSandboxAgent, mapCodexSpans } from "../../src/entries/adapter.ts";
import { MAX_BODY_BYTES, decodeSpans } from "../../src/o11y/otlp/decode.ts";
import { tidySpans } from "../../src/o11y/spans.ts";
import { createTelemetry } from "../../src/runner/attempt/telemetry.ts";
import { localSandbox } from "../../src/sandbox/providers/factories.ts";
import { providerOf } from "../../src/sandbox/spec.ts";

const traced = (tracing = {}) => defineAgent({ name: "app", tracing });

function telemetry(config) {
  const run = createTelemetry(config);
  onTestFinished(() => run.close());
  return run;
}

async function exportSpan(exporter, name, { attributes, traceparent } = {}) {
  const traceId = traceparent?.split("-")[1];
  const idGenerator = traceId && { generateTraceId: () => traceId, generateSpanId: () => "1234567812345678" };
  const provider = new NodeTracerProvider({ idGenerator, spanProcessors: [new BatchSpanProcessor(exporter)] });
  provider.getTracer("test").startSpan(name, { attributes }).setStatus({ code: 2 }).end();
  await provider.shutdown();
}

test.each([
  ["JSON", JsonExporter, "none"],
  ["zipped JSON", JsonExporter, "gzip"],
  ["protobuf", ProtobufExporter, "none"],
  ["zipped protobuf", ProtobufExporter, "gzip"],
])("takes %s from the real exporter", async (_name, Exporter, compression) => {
  const attempt = await telemetry().open(traced());
  const { endpoint } = attempt.beginTurn("s1/t1").telemetry;
  const attributes = { "gen_ai.operation.name": "chat", count: -3, share: 0.5, no: false, list: ["é", "b"] };
  await exportSpan(new Exporter({ url: endpoint, compression }), "ask", { attributes });
  const [span, ...others] = await attempt.collect();
  expect(others).toEqual([]);
  expect(span).toMatchObject({ name: "ask", kind: "model", turn: "s1/t1", status: "error", attributes });
  expect(span.traceId).toMatch(/^[0-9a-f]{32}$/);
  expect(Math.abs(span.endMs - Date.now())).toBeLessThan(60_000);
});

test.each(["attempt", "run"])(
  "with scope %s, attempts and turns side by side each get their own spans",
  async (scope) => {
    const run = telemetry();
    const attempts = [await run.open(traced({ scope })), await run.open(traced({ scope }))];
    const turns = attempts.flatMap((attempt, index) =>
      ["s1/t1", "s2/t1"].map((label) => ({ name: `${index} ${label}`, ...attempt.beginTurn(label).telemetry })),
    );
    await Promise.all(
      turns.map(({ name, endpoint, headers }) => exportSpan(new JsonExporter({ url: endpoint }), name, headers)),
    );
    await exportSpan(new JsonExporter({ url: new URL("/v1/traces", turns[0].endpoint).href }), "a stranger's");
    for (const [index, attempt] of attempts.entries()) {
      const seen = (await attempt.collect()).map((span) => `${span.name} in ${span.turn}`);
      expect(seen.sort()).toEqual([`${index} s1/t1 in s1/t1`, `${index} s2/t1 in s2/t1`]);
    }
  },
);

test("refuses a wrong token, a closed attempt, damage and too much", async () => {
  const attempt = await telemetry().open(traced());
  const { endpoint } = attempt.telemetry;
  const post = async (url, body, headers) =>
    (await fetch(url, { method: "POST", body, headers: { "content-type": "application/json", ...headers } })).status;
  expect(await post(endpoint, "{}")).toBe(200);
  expect(await post(new URL("/0123/v1/traces", endpoint), "{}")).toBe(404);
  expect(await post(endpoint, "{")).toBe(400);
  expect(await post(endpoint, Buffer.from([10, 200]), { "content-type": "application/x-protobuf" })).toBe(400);
  expect(await post(endpoint, Buffer.alloc(MAX_BODY_BYTES + 1))).toBe(413);
  expect(await post(endpoint, gzipSync(Buffer.alloc(MAX_BODY_BYTES + 1)), { "content-encoding": "gzip" })).toBe(413);
  attempt.close();
  expect(await post(endpoint, "{}")).toBe(404);
});

test("an agent without tracing gets no receiver", async () => {
  expect(await telemetry().open(defineAgent({ name: "plain" }))).toBeUndefined();
});

test("spans come back from a sandbox that cannot reach the host", async () => {
  const provider = await providerOf(localSandbox({ isolation: "none" }));
  const feedback = { progress() {}, diagnostic() {} };
  const real = await provider.create({
    token: "t",
    owner: "test",
    timeoutMs: 60_000,
    signal: new AbortController().signal,
    feedback,
  });
  onTestFinished(() => real.destroy());
  const cutOff = { otlpHost: null, exec: (request) => real.exec(request), read: (path) => real.read(path) };
  const attempt = await telemetry().open(defineSandboxAgent({ name: "cli", tracing: {} }), cutOff);
  const { endpoint } = attempt.beginTurn("s1/t1").telemetry;
  await exportSpan(new ProtobufExporter({ url: endpoint, compression: "gzip" }), "execute_tool ls");
  expect(await attempt.collect()).toMatchObject([{ name: "execute_tool ls", kind: "tool", turn: "s1/t1" }]);
});

test.each([
  ["claude-code", 3, 2],
  ["codex", 3, 2],
  ["gemini-cli", 3, 2],
  ["opencode", 1, 1],
])("finds the model and tool spans of %s", (cli, models, tools) => {
  const bodies = readFileSync(join(import.meta.dirname, "../fixtures/agent-output", cli, "otlp.traces.jsonl"), "utf8");
  const spans = bodies
    .trim()
    .split("\n")
    .flatMap((body) => decodeSpans({ bytes: Buffer.from(body), contentType: "json" }));
  const kinds = tidySpans(cli === "codex" ? mapCodexSpans(spans) : spans).map((span) => span.kind);
  expect(["model", "tool"].map((kind) => kinds.filter((each) => each === kind).length)).toEqual([models, tools]);
});

test("a large trace loses its internals but not its shape, even with a loop of parents", () => {
  const span = (spanId, parentSpanId, name = "internal") => ({
    traceId: "t",
    spanId,
    parentSpanId,
    name,
    startMs: 0,
    endMs: 1,
  });
  const chain = Array.from({ length: 50_000 }, (_, index) => span(`${index + 1}`, `${index}`));
  const loop = [span("a", "b"), span("b", "a"), span("lost", "a", "chat")];
  const kept = tidySpans([
    span("0", undefined, "invoke_agent"),
    ...chain,
    span("leaf", "50000", "execute_tool ls"),
    ...loop,
  ]);
  expect(kept.map(({ spanId }) => spanId)).toEqual(["0", "leaf", "lost"]);
  expect(kept[1].parentSpanId).toBe("0");
});
