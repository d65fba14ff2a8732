import { completeCoverage } from "../../core/coverage.ts";
import { jsonOf } from "../../core/wire.ts";
import type { PrepareHook } from "../../sandbox/spec.ts";
import { anyTexts, callable, either, text, variables } from "../../core/rules.ts";
import { checkOptions } from "../../sandbox/providers/options.ts";
import { defineSandboxAgent, type Agent, type AgentContext, type AgentSetup } from "../agent.ts";
import { identified, withHostPaths } from "../identity.ts";
import { identity, mcpServers, skills } from "../option-rules.ts";
import { registerSecretsOf, serversOf, withoutSecrets, type McpServer, type McpServerByUrl } from "../manifest.ts";
import { installSkills, installTaskSkills, type SkillSpec } from "../skills.ts";
import type { AcpConversation } from "./conversation.ts";

export interface AcpAgentOptions {
  /** A program in the sandbox that speaks the Agent Client Protocol on stdio. */
  command: string;
  args?: string[] | ((ctx: AgentContext) => string[]);
  /** The program's keys and addresses go here. */
  env?: Record<string, string | undefined> | ((ctx: AgentContext) => Record<string, string | undefined>);
  /** Default: `acp`. */
  name?: string;
  /** Enters the fingerprint, and names the cached install. */
  version?: string;
  /** Installs the program, once. */
  install?: PrepareHook;
  /** Runs in each attempt, to write the program's settings. */
  setup?: AgentSetup;
  mcpServers?: (McpServer | McpServerByUrl)[];
  /** Installed under `.agents/skills`. */
  skills?: SkillSpec[];
}

const SKILLS_DIR = ".agents/skills";

const RULES = {
  ...identity,
  command: text,
  args: either(anyTexts, callable),
  env: either(variables, callable),
  install: callable,
  setup: callable,
  mcpServers,
  skills,
};

export function acpAgent(options: AcpAgentOptions): Agent {
  checkOptions("acpAgent", options, RULES, ["command"]);
  registerSecretsOf(options.mcpServers);
  const name = options.name ?? "acp";

  async function start(ctx: AgentContext): Promise<AcpConversation> {
    const conversation = new (await import("./conversation.ts")).AcpConversation(name, options, ctx);
    ctx.defer(() => conversation.stop());
    return conversation;
  }

  const agent = defineSandboxAgent({
    name,
    version: options.version,
    unattended: true,
    accepts: ["skills", "mcp-stdio"],
    coverage: {
      ...completeCoverage,
      usage: { status: "partial", reason: "ACP does not say what an agent's token counts cover" },
      shellStatus: { status: "unavailable", reason: "ACP has no field for a command's exit code" },
    },
    install: options.install,
    async setup(sandbox, ctx) {
      await installTaskSkills(sandbox, ctx.task?.skillsDir, SKILLS_DIR);
      const installed = await installSkills(sandbox, options.skills ?? [], { dir: SKILLS_DIR });
      ctx.recordSetup(jsonOf({ skills: installed, mcpServers: withoutSecrets(serversOf(options, ctx)) }));
      return options.setup?.(sandbox, ctx);
    },
    async send(input, ctx) {
      const conversation = ctx.session.take<AcpConversation>() ?? (await start(ctx));
      ctx.session.hold(conversation);
      return conversation.send(input, ctx);
    },
  });
  return identified(agent, () => ({ options: { ...options, skills: withHostPaths(options.skills) } }));
}
