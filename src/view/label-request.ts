import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { Literals, optionalKey as optional, String as Text, Struct } from "effect/Schema";
import { checker } from "../results/schemas.ts";
import type { LabelRequest } from "./documents/types.ts";

const MAX_BYTES = 65_536;

const checkRequest = checker<LabelRequest>(
  Struct({ id: Text, label: Literals(["pass", "fail"]), note: optional(Text) }),
);

/**
 * A browser names the page that sends a POST in `Origin`, which no page can set. Another site cannot send JSON either,
 * unless this server allows that in a preflight, which it never does.
 */
export function isFromOwnPage({ headers }: IncomingMessage): boolean {
  return headers.origin === `http://${headers.host}` && headers["content-type"] === "application/json";
}

/** Throws what is wrong with it. */
export async function readLabelRequest(request: IncomingMessage): Promise<LabelRequest> {
  if (!(Number(request.headers["content-length"]) <= MAX_BYTES))
    throw new Error(`a label and its note may have ${MAX_BYTES} bytes at most`);
  return checkRequest(JSON.parse(await text(request)));
}
