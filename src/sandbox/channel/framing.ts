export interface SplitListener {
  data(bytes: Buffer): void;
  marker(): void;
}

/** Finds a marker in a stream, however it is cut into chunks. Only bytes that may begin a marker are held back. */
export function splitAt(marker: Buffer, listener: SplitListener): (chunk: Buffer) => void {
  let held: Buffer = Buffer.alloc(0);
  const emit = (bytes: Buffer): void => {
    if (bytes.length > 0) listener.data(bytes);
  };
  return (chunk) => {
    let rest = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
    for (let at = rest.indexOf(marker); at >= 0; at = rest.indexOf(marker)) {
      emit(rest.subarray(0, at));
      listener.marker();
      rest = rest.subarray(at + marker.length);
    }
    const safe = startOfPartial(rest, marker);
    held = rest.subarray(safe);
    emit(rest.subarray(0, safe));
  };
}

function startOfPartial(bytes: Buffer, marker: Buffer): number {
  for (let at = Math.max(bytes.length - marker.length + 1, 0); at < bytes.length; at++) {
    if (bytes[at] === marker[0] && bytes.subarray(at).equals(marker.subarray(0, bytes.length - at))) return at;
  }
  return bytes.length;
}

const MAX_HEADER = 256;

export interface FrameListener {
  /** Called once for each frame, with the words of its header. */
  header(words: string[]): void;
  /** Called for each piece of the frame's body. */
  body(bytes: Buffer): void;
}

/**
 * A frame is a header line, any bytes, and a boundary. A shell cannot count bytes without starting a program,
 * so frames carry no length; the boundary is random, and in no command's arguments or environment.
 */
export function decodeFrames(boundary: Buffer, listener: FrameListener): (chunk: Buffer) => void {
  let header: string | undefined = "";
  return splitAt(boundary, {
    data(bytes) {
      if (header === undefined) return listener.body(bytes);
      const end = bytes.indexOf("\n");
      header = (header + bytes.toString("latin1", 0, end < 0 ? bytes.length : end)).slice(0, MAX_HEADER);
      if (end < 0) return;
      listener.header(header.split(" "));
      header = undefined;
      if (end + 1 < bytes.length) listener.body(bytes.subarray(end + 1));
    },
    marker() {
      header = "";
    },
  });
}
