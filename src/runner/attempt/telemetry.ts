import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Agent, Telemetry } from "../../agents/agent.ts";
import { Fault, messageOf } from "../../core/errors.ts";
import type { TimingNode } from "../../core/result.ts";
import type { TraceSpan } from "../../core/trace.ts";
import type { Receiver } from "../../o11y/otlp/receiver.ts";
import { tidySpans } from "../../o11y/spans.ts";
import type { Instance } from "../../sandbox/provider.ts";

const MAX_SPANS = 100_000;
/** An application may export just after it has answered. A CLI has exported by the time that it exits. */
const LATE_SPANS = { waitMs: 1000, quietMs: 50 };
const LOOPBACK = "127.0.0.1";

export interface TelemetryConfig {
  /** The name by which direct agents reach this machine. */
  host?: string;
  port?: number;
}

export interface AttemptTelemetry {
  telemetry: Telemetry;
  beginTurn(label: string): { telemetry: Telemetry; end(): Pick<TimingNode, "traceId" | "traceAttribution"> };
  collect(): Promise<TraceSpan[]>;
  close(): void;
}

export interface RunTelemetry {
  /** Undefined for an agent that needs no tracing, and for a sandbox from which no trace can come. */
  open(agent: Agent, instance: Instance | undefined): Promise<AttemptTelemetry | undefined>;
  close(): Promise<void>;
}

/** The spans that one attempt has been sent. An exporter that retries sends some twice. */
class Inbox {
  readonly spans = new Map<string, TraceSpan>();
  readonly traces = new Set<string>();

  add(span: TraceSpan): void {
    if (this.spans.size >= MAX_SPANS) return;
    this.spans.set(span.traceId + span.spanId, span);
    this.traces.add(span.traceId);
  }
}

/** Keyed by the two secrets that can tie a span to an attempt: the token in its address, and its turns' trace ids. */
type Inboxes = Map<string, Inbox>;

interface Source {
  endpoint: string;
  /** Absent for an address that attempts share. */
  token?: string;
  /** Fetches spans that could not be sent to the host. */
  drain?: () => Promise<TraceSpan[]>;
}

export function createTelemetry(config: TelemetryConfig | undefined): RunTelemetry {
  const inboxes: Inboxes = new Map();
  const receivers = new Map<string, Promise<Receiver>>();

  async function originFor(name: string, port?: number): Promise<string> {
    const host = name === LOOPBACK || name === "localhost" ? LOOPBACK : "0.0.0.0";
    const receiver = receivers.get(`${host}:${port}`) ?? listen({ host, port }, inboxes);
    receivers.set(`${host}:${port}`, receiver);
    return `http://${name}:${(await receiver).port}`;
  }

  async function sourceFor(agent: Agent, instance: Instance | undefined): Promise<Source | undefined> {
    if (instance?.otlpHost === null) return (await import("./trace-spool.ts")).startSpool(instance);
    const origin = await (instance ? originFor(instance.otlpHost) : originFor(config?.host ?? LOOPBACK, config?.port));
    if (!instance && agent.tracing?.scope === "run") return { endpoint: `${origin}/v1/traces` };
    const token = randomHex(16);
    return { endpoint: `${origin}/${token}/v1/traces`, token };
  }

  return {
    async open(agent, instance) {
      if (!agent.tracing && !(config && agent.kind === "remote")) return undefined;
      const source = await sourceFor(agent, instance);
      return source && openAttempt(agent, source, inboxes);
    },
    async close() {
      await Promise.allSettled([...receivers.values()].map(async (receiver) => (await receiver).close()));
    },
  };
}

async function listen(address: { host: string; port?: number }, inboxes: Inboxes): Promise<Receiver> {
  const { startReceiver } = await import("../../o11y/otlp/receiver.ts");
  try {
    return await startReceiver(address, (token) => {
      if (token && !inboxes.has(token)) return undefined;
      return (spans) => spans.forEach((span) => (inboxes.get(span.traceId) ?? inboxes.get(token))?.add(span));
    });
  } catch (cause) {
    const message = `cannot receive traces (${messageOf(cause)}). Free the port, or change telemetry.port in the config.`;
    throw new Fault(message, { code: "telemetry-unavailable", fatal: true, cause });
  }
}

function openAttempt(agent: Agent, { endpoint, token, drain }: Source, inboxes: Inboxes): AttemptTelemetry {
  const inbox = new Inbox();
  const turns: { label: string; traceId: string; startMs: number }[] = [];
  const telemetry: Telemetry = { endpoint, env: agent.tracing?.env?.(endpoint) };
  const turnOf = (span: TraceSpan): string | undefined =>
    (
      turns.find((turn) => turn.traceId === span.traceId) ??
      turns.findLast((turn) => turn.startMs <= span.startMs) ??
      turns[0]
    )?.label;
  const hasEveryTurn = (): boolean => new Set([...inbox.spans.values()].map(turnOf)).size >= turns.length;
  if (token) inboxes.set(token, inbox);

  return {
    telemetry,
    beginTurn(label) {
      const traceId = randomHex(16);
      const traceparent = `00-${traceId}-${randomHex(8)}-01`;
      turns.push({ label, traceId, startMs: Date.now() });
      inboxes.set(traceId, inbox);
      return {
        telemetry: { endpoint, env: { ...telemetry.env, TRACEPARENT: traceparent }, headers: { traceparent } },
        end: () =>
          agent.kind === "remote" || inbox.traces.has(traceId)
            ? { traceId, traceAttribution: "traceparent" }
            : { traceAttribution: "window" },
      };
    },
    async collect() {
      for (const span of (await drain?.()) ?? []) inbox.add(span);
      if (agent.kind === "remote" && turns.length > 0) await awaitLateSpans(inbox, hasEveryTurn);
      const received = [...inbox.spans.values()];
      return tidySpans(agent.spanMapper?.(received) ?? received).map((span) => ({ ...span, turn: turnOf(span) }));
    },
    close() {
      for (const key of [token ?? "", ...turns.map((turn) => turn.traceId)]) inboxes.delete(key);
    },
  };
}

async function awaitLateSpans(inbox: Inbox, hasEveryTurn: () => boolean): Promise<void> {
  for (let waited = 0; waited < LATE_SPANS.waitMs; waited += LATE_SPANS.quietMs) {
    const before = inbox.spans.size;
    await sleep(LATE_SPANS.quietMs);
    if (inbox.spans.size === before && hasEveryTurn()) return;
  }
}

function randomHex(bytes: number): string {
  return randomBytes(bytes).toString("hex");
}
