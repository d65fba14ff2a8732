import type { PlayedTurn } from "../../../authoring/recording.ts";
import { trajectoryOfTurn } from "../../../results/atif.ts";
import type { FileEntry, Instance } from "../../../sandbox/provider.ts";
import { runScript } from "../../../sandbox/script.ts";
import { CLAUDE_SESSIONS, outputOf } from "../agent-output.ts";
import { administer, seenAs } from "../machine.ts";

const FOLDER = "/logs/agent";
const HARBOR_AGENT_NAMES: Record<string, string> = { gemini: "gemini-cli", solution: "oracle" };

/** The agent may have put a link in the way. */
const MAKE_WAY = `[ ! -L /logs ] || rm /logs; [ ! -L ${FOLDER} ] || rm ${FOLDER}
mkdir -p ${FOLDER} && chmod 777 ${FOLDER} && rm -rf "$@"`;

/** Leaves what Harbor's adapters leave for a verifier: the agent's own output, and its trajectory in ATIF. */
export async function writeAgentLogs(
  instance: Instance,
  user: string | undefined,
  turn: PlayedTurn,
  model?: string,
): Promise<void> {
  const agent = turn.output?.agent ?? "agent";
  const texts = {
    [`${HARBOR_AGENT_NAMES[agent] ?? agent.replace(/[^\w.-]/g, "-")}.txt`]: outputOf(turn),
    "trajectory.json": JSON.stringify(trajectoryOfTurn({ name: agent, model }, turn, turn.prompt), null, 2),
  };
  const entries = Object.entries(texts).map(([name, text]): FileEntry => {
    return { path: `${FOLDER}/${name}`, kind: "file", mode: 0o644, bytes: Buffer.from(text) };
  });
  await administer(instance, "write the agent's logs", MAKE_WAY, ...entries.map(({ path }) => path));
  await instance.write(entries);
  const text = `mkdir -p ${FOLDER}/sessions && cp -R ${CLAUDE_SESSIONS} ${FOLDER}/sessions/ && chmod -R a+rX ${FOLDER}/sessions`;
  if (agent === "claude-code") await runScript(seenAs(instance, { user }), { text });
}
