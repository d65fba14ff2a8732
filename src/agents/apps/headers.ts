import { registerSecretsIn } from "../../core/redact.ts";

/** Registers the values of headers such as `Authorization` and `X-Api-Key`, without a scheme such as `Bearer`. */
export function registerSecretHeaders(headers: Record<string, string> = {}): void {
  for (const [name, value] of Object.entries(headers)) {
    registerSecretsIn({ [name.replace(/orization$/i, "").replaceAll("-", "_")]: value?.split(" ").at(-1) });
  }
}
