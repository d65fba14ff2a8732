import { subscribe } from "node:diagnostics_channel";
import { fieldsOf, stringOf } from "../core/wire.ts";
import { currentOwner } from "./code-owner.ts";

/** Tells the owner of the running code where its requests go, whether through `fetch` or `node:http`. */
export function watchRequests(): void {
  const tell = (message: unknown): void => {
    const { origin, protocol, host } = fieldsOf(fieldsOf(message).request);
    currentOwner()?.onRequest?.(stringOf(origin) ?? `${stringOf(protocol)}//${stringOf(host)}`);
  };
  subscribe("undici:request:create", tell);
  subscribe("http.client.request.start", tell);
}
