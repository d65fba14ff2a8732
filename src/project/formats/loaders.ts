import type { EvalDef } from "../../authoring/definitions.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";

export interface HarborOptions {
  /** The least reward that passes, or the least for each key that counts. Default: 1. */
  passMark?: number | Record<string, number>;
  /** The host's variables that tasks may read with `${NAME}`. */
  env?: string[];
  /** What the agent may reach though its task limits the network, such as its model's host. */
  allowHosts?: string[];
  /** What becomes of a selected task that cannot run. Default: the run is refused. */
  unsupported?: "refuse" | "skip";
}

export interface AgentEvalOptions {
  /** npm scripts that must also succeed. */
  scripts?: string[];
  /** `"none"` runs only the scripts. */
  validation?: "vitest" | "none";
  /** Seconds for the agent. Default: 600. */
  timeout?: number;
  /** Runs when the fixture is in the sandbox, before `npm install`. */
  setup?(sandbox: Sandbox & { getWorkingDirectory(): string }): void | Promise<void>;
  editPrompt?(prompt: string): string | Promise<string>;
}

/** One eval for each Harbor task in a folder, or for the one task that it is. The path is relative to the project. */
export async function loadHarborTasks(path: string, options: HarborOptions = {}): Promise<Record<string, EvalDef>> {
  return (await import("./harbor/load.ts")).loadTasks(path, options);
}

/** One eval for each `@vercel/agent-eval` fixture under a folder. The path is relative to the project. */
export async function loadAgentEvalFixtures(
  path: string,
  options: AgentEvalOptions = {},
): Promise<Record<string, EvalDef>> {
  return (await import("./agent-eval/load.ts")).loadFixtures(path, options);
}
