import { UsageError, type Fault } from "../../core/errors.ts";
import type { Feedback } from "../../core/feedback.ts";
import { serversOf } from "../manifest.ts";
import { setupFault } from "../workspace.ts";
import type { CodingAgentConfig, CodingCli } from "./cli.ts";

/** How long a CLI waits for a server, which may first have to be downloaded. */
export const MCP_START_MS = 60_000;

export function refuseServersBeyond({ name, accepts }: CodingCli, config: CodingAgentConfig): void {
  for (const server of serversOf(config, {})) {
    if ("url" in server && accepts && !accepts.includes(`mcp-${server.type}`))
      throw new UsageError(`${name} cannot reach the MCP server "${server.name}" over ${server.type}`);
  }
}

/**
 * Throws if a server that was `asked` for is among the `failed`, which holds each one's reason by its name. Any other, as
 * from a plugin or the workspace's own settings, may be meant to be optional, and is only a warning.
 */
export function checkServers(
  agent: string,
  failed: ReadonlyMap<string, string>,
  asked: string[],
  feedback: Feedback,
): void {
  const describe = (names: string[]): string =>
    `${agent} could not start the MCP server ${names.map((name) => `"${name}" (${failed.get(name)})`).join(", nor ")}`;
  const missing = asked.filter((name) => failed.has(name));
  const remedy = "Check that its command works in the sandbox, or that its address can be reached from there.";
  if (missing.length > 0) throw setupFault(`${describe(missing)}. ${remedy}`);
  if (failed.size > 0)
    feedback.diagnostic({ code: "mcp-server-failed", level: "warning", message: describe([...failed.keys()]) });
}

export function stillStartingFault(agent: string, asked: string[]): Fault {
  const names = asked.map((name) => `"${name}"`).join(" or ");
  return setupFault(`time ran out before ${agent} had begun its turn. The MCP server ${names} may not have started.`);
}
