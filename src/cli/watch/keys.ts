import { emitKeypressEvents } from "node:readline";
import { printable } from "../../core/text.ts";

export type Command = { do: "all" | "failed" | "confirm" | "quit" | "interrupt" } | { do: "filter"; pattern: string };

const KEYS: Record<string, Exclude<Command["do"], "filter">> = {
  a: "all",
  return: "all",
  enter: "all",
  f: "failed",
  y: "confirm",
  q: "quit",
};

export const KEY_HELP = "a: run all · f: retry the failed · p: filter · q: quit";

/** Reads keys from a terminal, or the same letters from a pipe. Returns the way to stop. */
export function readKeys(onCommand: (command: Command) => void): () => void {
  const { stdin, stderr } = process;
  let typed: string | undefined;
  const edit = (pattern: string, text = "", name = ""): void => {
    const isEntered = name === "return" || name === "enter";
    typed =
      isEntered || name === "escape"
        ? undefined
        : name === "backspace"
          ? pattern.replace(/.$/u, "")
          : pattern + text.replace(/\p{Cc}/gu, "");
    if (stdin.isTTY)
      stderr.write(`\r\x1b[K${typed === undefined ? "" : printable(`Filter by id or description: ${typed}`)}`);
    if (isEntered) onCommand({ do: "filter", pattern });
  };
  const onKey = (text: string | undefined, { name = "", ctrl }: { name?: string; ctrl?: boolean } = {}): void => {
    if (ctrl && name === "c") return onCommand({ do: "interrupt" });
    if (typed !== undefined) return edit(typed, text, name);
    if (name === "p") return edit("");
    // In a pipe, each letter comes with the end of its line.
    const command = Object.hasOwn(KEYS, name) && (stdin.isTTY || name.length === 1) ? KEYS[name] : undefined;
    if (command) onCommand({ do: command });
  };
  emitKeypressEvents(stdin);
  if (stdin.isTTY) stdin.setRawMode(true);
  stdin.on("keypress", onKey).on("error", () => {});
  return () => {
    if (stdin.isTTY) stdin.setRawMode(false);
    stdin.off("keypress", onKey).destroy();
  };
}
