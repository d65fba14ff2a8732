export { aiSdkOtel, type AiSdkOtelOptions } from "../agents/apps/ai-sdk-otel.ts";
