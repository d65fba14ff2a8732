import { Socket } from "node:net";
import { CONTROL_DESCRIPTOR, type Assignment } from "../protocol.ts";
import { exit } from "./guards.ts";

/** Waits for the supervisor's one line. The signal is aborted when the supervisor closes the channel, or dies. */
export function receiveAssignment(): Promise<Assignment & { signal: AbortSignal }> {
  const control = new Socket({ fd: CONTROL_DESCRIPTOR, readable: true, writable: false }).setEncoding("utf8");
  const interruption = new AbortController();
  return new Promise((resolve) => {
    let text = "";
    control.on("error", () => {});
    control.on("close", () => (text.endsWith("\n") ? interruption.abort() : exit(0)));
    control.on("data", (chunk: string) => {
      text += chunk;
      if (!text.endsWith("\n")) return;
      // With nothing else to wait for, the process ends, and so a file that never finishes loading is noticed.
      control.unref();
      const assignment: Assignment = JSON.parse(text);
      resolve({ ...assignment, signal: interruption.signal });
    });
  });
}
