import { Fault, codeOf, messageOf } from "../../core/errors.ts";
import type { Telemetry } from "../agent.ts";
import type { AiSdkTracing, AiSdkTurnTelemetry } from "./ai-sdk-agent.ts";

const PACKAGES =
  "@ai-sdk/otel @opentelemetry/api @opentelemetry/sdk-trace-node @opentelemetry/exporter-trace-otlp-http";

export interface AiSdkOtelOptions {
  /** An OTLP/HTTP traces address that gets a copy of every span. */
  backendUrl?: string;
}

/** Tracing for `aiSdkAgent`. It leaves the process's global tracer alone. */
export function aiSdkOtel(options: AiSdkOtelOptions = {}): AiSdkTracing {
  return { forTurn: (telemetry) => traceTurn(telemetry, options) };
}

async function traceTurn({ endpoint, headers }: Telemetry, options: AiSdkOtelOptions): Promise<AiSdkTurnTelemetry> {
  const [{ OpenTelemetry }, sdk, { OTLPTraceExporter }] = await Promise.all([
    import("@ai-sdk/otel"),
    import("@opentelemetry/sdk-trace-node"),
    import("@opentelemetry/exporter-trace-otlp-http"),
  ]).catch(explainMissing);
  const traceId = headers?.traceparent?.split("-")[1];
  const ids = new sdk.RandomIdGenerator();
  const provider = new sdk.NodeTracerProvider({
    sampler: new sdk.AlwaysOnSampler(),
    idGenerator: {
      generateSpanId: () => ids.generateSpanId(),
      generateTraceId: () => traceId ?? ids.generateTraceId(),
    },
    spanProcessors: [endpoint, options.backendUrl].flatMap((url) =>
      url ? [new sdk.BatchSpanProcessor(new OTLPTraceExporter({ url }))] : [],
    ),
  });
  return {
    settings: { isEnabled: true, integrations: [new OpenTelemetry({ tracer: provider.getTracer("niceeval") })] },
    // A backend that is down must not cost the turn.
    flush: () => provider.shutdown().catch(() => {}),
  };
}

function explainMissing(cause: unknown): never {
  if (codeOf(cause) !== "ERR_MODULE_NOT_FOUND") throw cause;
  const message = `aiSdkOtel() needs packages that are missing (${messageOf(cause)}). Run: npm install -D ${PACKAGES}`;
  throw new Fault(message, { code: "package-missing", fatal: true, cause });
}
