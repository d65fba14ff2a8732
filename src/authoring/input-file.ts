import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import mime from "mime";
import type { InputFile } from "../core/turn.ts";

export function readInputFile(path: string): InputFile {
  const bytes = readFileSync(path);
  const type = mime.getType(path) ?? "application/octet-stream";
  // By its name alone, a file of TypeScript is a video.
  const mimeType = type === "video/mp2t" && isUtf8(bytes) ? "text/plain" : type;
  return { filename: basename(path), mimeType, dataBase64: bytes.toString("base64") };
}
