import { isUtf8 } from "node:buffer";

/** A file name as text. A byte 0xNN that is not UTF-8 becomes the lone surrogate U+DCNN, so no two names collide. */
export function decodeName(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  let name = "";
  for (let at = 0; at < bytes.length;) {
    const length = [1, 2, 3, 4].find((count) => isUtf8(bytes.subarray(at, at + count)));
    name += length ? bytes.toString("utf8", at, at + length) : String.fromCharCode(0xdc00 + bytes.readUInt8(at));
    at += length ?? 1;
  }
  return name;
}

export function encodeName(name: string): Buffer {
  const parts = name.split(/([\udc80-\udcff])/u);
  return Buffer.concat(parts.map((part, index) => (index % 2 ? Buffer.of(part.charCodeAt(0)) : Buffer.from(part))));
}

/** The input of `xargs -0`. */
export function nameList(names: readonly string[]): Buffer {
  return encodeName(names.map((name) => `${name}\0`).join(""));
}

/** The folders above a relative path, outermost first. */
export function ancestorsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}
