import { registerSecret } from "../core/redact.ts";

/** The address without the token or password before its host, which is registered as a secret. */
export function withoutLogin(address: string): string {
  return address.replace(/^(https?:\/\/)([^/]+)@/i, (_all, scheme: string, login: string) => {
    registerSecret(login.split(":").findLast((part) => part && part !== "x-oauth-basic"));
    return scheme;
  });
}
