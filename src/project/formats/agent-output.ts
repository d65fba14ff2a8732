import type { StreamEvent } from "../../core/events.ts";
import type { TurnRecord } from "../../core/evidence.ts";

/** For a shell: where Claude Code keeps its sessions, in a folder for each workdir. */
export const CLAUDE_SESSIONS = '"${CLAUDE_CONFIG_DIR:-$HOME/.claude}/projects"';

export const eventLines = (events: StreamEvent[]): string =>
  events.map((event) => `${JSON.stringify(event)}\n`).join("");

/** What the agent's CLI printed. An agent that is no CLI has only its events. */
export function outputOf({ output, events }: Pick<TurnRecord, "output" | "events">): string {
  return output?.text || eventLines(events);
}
