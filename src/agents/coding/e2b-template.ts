import { createRequire } from "node:module";
// oxlint-disable-next-line typescript/ban-ts-comment
/** @ts-ignore A project that imports only the constants need not have the package. */
import type { TemplateBuilder } from "e2b";
import { codeOf, UsageError } from "../../core/errors.ts";
import { anyTexts, oneOf } from "../../core/rules.ts";
import { checkOptions } from "../../sandbox/providers/options.ts";
import { bubInstallSteps, bubRequirements } from "./bub-install.ts";
import releases from "./releases.json" with { type: "json" };

export type E2BCodingAgent = "claude-code" | "codex" | "bub";

export interface E2BCodingAgentTemplateOptions {
  /** The same as the agent's `pythonPlugins`. */
  bubPythonPackages?: readonly string[];
}

/** E2B's own templates, on which ours are built. */
export const E2B_OFFICIAL_AGENT_TEMPLATES = { "claude-code": "claude", codex: "codex" } as const;

// The makers of niceeval 0.6 publish these three, with the CLIs of that time.
export const NICEEVAL_CLAUDE_CODE_E2B_TEMPLATE = "correctroads-default-team/niceeval-claude-code:v0.6.1";
export const NICEEVAL_CODEX_E2B_TEMPLATE = "correctroads-default-team/niceeval-codex:v0.6.1";
export const NICEEVAL_BUB_E2B_TEMPLATE = "correctroads-default-team/niceeval-bub:v0.6.1";

/** The SDK's builder for a template with the agent's CLI. It builds nothing: pass it to `Template.build`. */
export function e2bCodingAgentTemplate(
  agent: E2BCodingAgent,
  options: E2BCodingAgentTemplateOptions = {},
): TemplateBuilder {
  const rules = { agent: oneOf("claude-code", "codex", "bub"), bubPythonPackages: anyTexts };
  checkOptions("e2bCodingAgentTemplate", { ...options, agent }, rules, ["agent"]);
  const { bubPythonPackages = [] } = options;
  if (agent !== "bub" && bubPythonPackages.length > 0)
    throw new UsageError(`e2bCodingAgentTemplate(): bubPythonPackages is for bub, not for ${agent}`);
  // By default the SDK would look for files to copy beside its caller, which is this file.
  const template = requireSdk().Template({ fileContextPath: process.cwd() });
  if (agent === "bub") {
    const steps = bubInstallSteps(bubRequirements(bubPythonPackages));
    return steps.reduce((builder, step) => builder.runCmd(step, { user: "user" }), template.fromBaseImage());
  }
  const base = template.fromTemplate(E2B_OFFICIAL_AGENT_TEMPLATES[agent]);
  const { claude, codex } = releases;
  // The base has a native Claude Code, which would hide one from npm.
  return agent === "codex"
    ? base.runCmd(`npm install -g ${codex.package}@${codex.version}`, { user: "root" })
    : base.runCmd(`curl -fsSL https://claude.ai/install.sh | bash -s ${claude.version}`, { user: "user" });
}

/** Not an import, since the function is synchronous, and the constants must load without the package. */
function requireSdk(): typeof import("e2b") {
  try {
    return createRequire(import.meta.url)("e2b");
  } catch (error) {
    if (codeOf(error) !== "MODULE_NOT_FOUND") throw error;
    throw new UsageError("the package e2b is not installed", "Run `npm install --save-dev e2b`.", { cause: error });
  }
}
