import { connect } from "node:net";
import { codeOf, messageOf, shortageBehind } from "../../core/errors.ts";

const CONNECT_LIMIT_MS = 2000;

export type Answer =
  | { kind: "status"; status: number }
  /** The connection was refused or broken. */
  | { kind: "gone"; cause: string }
  /** It is too busy to answer in time, or we could not ask. */
  | { kind: "unknown" };

/** One GET, on a connection of its own. It sends no secret of ours, so a self-made certificate will do. */
export async function ask(url: string, signal: AbortSignal): Promise<Answer> {
  const { get } = await (new URL(url).protocol === "https:" ? import("node:https") : import("node:http"));
  return new Promise((resolve) => {
    get(url, { agent: false, rejectUnauthorized: false, signal }, (response) => {
      resolve({ kind: "status", status: response.statusCode ?? 0 });
      response.on("error", () => {}).resume();
    }).on("error", (error) => {
      const isUnknown = signal.aborted || shortageBehind(error);
      resolve(isUnknown ? { kind: "unknown" } : { kind: "gone", cause: codeOf(error) ?? messageOf(error) });
    });
  });
}

/** Whether anything has the port, whether or not it speaks HTTP. */
export function isListening(url: string): Promise<boolean> {
  const { hostname, port, protocol } = new URL(url);
  const socket = connect({
    host: hostname.replace(/^\[|\]$/g, ""),
    port: Number(port) || (protocol === "https:" ? 443 : 80),
    timeout: CONNECT_LIMIT_MS,
  });
  return new Promise<boolean>((resolve) => {
    socket.on("connect", () => resolve(true));
    socket.on("error", () => resolve(false)).on("timeout", () => resolve(false));
  }).finally(() => socket.destroy());
}
