import { UsageError, messageOf } from "../../core/errors.ts";
import type { JsonValue } from "../../core/json.ts";
import { anyText, anyTexts, object, text } from "../../core/rules.ts";
import { checkOptions } from "../../sandbox/providers/options.ts";
import { defineAgent, type Agent } from "../agent.ts";
import { hostPath, identified } from "../identity.ts";
import { identity, stdioServers } from "../option-rules.ts";
import { registerSecretsOf, type McpServer } from "../manifest.ts";
import { withoutLogin } from "../secrets.ts";
import type { DeepflowConversation } from "./conversation.ts";
import { findTarget, targetOf } from "./target.ts";

export interface DeepflowAgentOptions {
  /** The engine, as `ops runtimes` lists it. */
  provider: string;
  /** Default: MULTICA_SERVER_URL inside a DeepFlow task, and AGENTRT_ADDR outside. */
  address?: string;
  name?: string;
  version?: string;
  instructions?: string;
  /** Skills that the runtime knows, by name. */
  skills?: string[];
  repos?: string[];
  mcpServers?: McpServer[];
  /** A file of MCP settings, passed on as it is, in place of `mcpServers`. */
  mcpConfig?: string;
  /** Stored with each conversation. The key `niceeval` is added, and names the attempt. */
  metadata?: Record<string, JsonValue>;
}

const RULES = {
  ...identity,
  provider: text,
  address: anyText,
  instructions: text,
  skills: anyTexts,
  repos: anyTexts,
  mcpServers: stdioServers,
  mcpConfig: text,
  metadata: object,
};

const UNSEEN = { status: "unavailable", reason: "DeepFlow reports only a turn's final text" } as const;

/** An agent in DeepFlow's runtime, driven through the user's own `df-agentrt` or `agentrt`. */
export function deepflowAgent(options: DeepflowAgentOptions): Agent {
  checkOptions("deepflowAgent", options, RULES, ["provider"]);
  if (options.mcpConfig && options.mcpServers)
    throw new UsageError("deepflowAgent() takes mcpConfig or mcpServers, not both");
  if (options.metadata && "niceeval" in options.metadata)
    throw new UsageError('deepflowAgent(): metadata may not have the key "niceeval", which names the attempt');
  registerSecretsOf(options.mcpServers);
  options.repos?.forEach(withoutLogin);
  const agent = defineAgent({
    name: options.name ?? "deepflow",
    version: options.version,
    coverage: {
      events: UNSEEN,
      actions: UNSEEN,
      usage: UNSEEN,
      messages: { ...UNSEEN, status: "partial" },
      data: { status: "complete" },
    },
    async preflight() {
      const { runProgram } = await import("./program.ts");
      await runProgram(findTarget(options.address).program, ["--help"]).catch((error: unknown) => {
        throw new UsageError(messageOf(error), "Install DeepFlow's command-line tools.");
      });
    },
    async send(input, ctx) {
      const { DeepflowConversation: Conversation } = await import("./conversation.ts");
      const conversation = ctx.session.take<DeepflowConversation>() ?? new Conversation(options, ctx);
      ctx.session.hold(conversation);
      return conversation.send(input, ctx);
    },
  });
  return identified(agent, () => {
    const address = targetOf(options.address)?.address;
    return { options: { ...options, address, mcpConfig: hostPath(options.mcpConfig) }, address };
  });
}
