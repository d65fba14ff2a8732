import type { Agent } from "../agent.ts";
import { bubAgent } from "./bub.ts";
import { claudeCodeAgent } from "./claude-code.ts";
import { codexAgent } from "./codex.ts";
import { geminiAgent } from "./gemini.ts";
import { openClawAgent } from "./openclaw.ts";
import { opencodeAgent } from "./opencode.ts";

/** Each coding agent with its default options. */
export const BUILTIN_AGENTS: readonly Agent[] = [
  claudeCodeAgent(),
  codexAgent(),
  geminiAgent(),
  opencodeAgent(),
  bubAgent(),
  openClawAgent(),
];
