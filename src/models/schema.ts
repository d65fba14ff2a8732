import type { JSONSchema7 } from "@ai-sdk/provider";

/** In the form that strict structured output needs: every key required, and no other allowed. */
export function strictObject(properties: Record<string, JSONSchema7>): JSONSchema7 {
  return { type: "object", properties, required: Object.keys(properties), additionalProperties: false };
}
