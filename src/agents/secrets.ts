import { registerSecret, registerSecretsIn } from "../core/redact.ts";

/** Registers the values of headers such as `Authorization` and `X-Api-Key`, without a scheme such as `Bearer`. */
export function registerSecretHeaders(headers: Record<string, string> = {}): void {
  for (const [name, value] of Object.entries(headers)) {
    registerSecretsIn({ [name.replace(/orization$/i, "").replaceAll("-", "_")]: value?.split(" ").at(-1) });
  }
}

/** The address without the token or password before its host, which is registered as a secret. */
export function withoutLogin(address: string): string {
  return address.replace(/^(https?:\/\/)([^/]+)@/i, (_all, scheme: string, login: string) => {
    registerSecret(login.split(":").findLast((part) => part && part !== "x-oauth-basic"));
    return scheme;
  });
}
