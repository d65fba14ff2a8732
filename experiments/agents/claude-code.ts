import { defineExperiment } from "niceeval";
import { claudeCodeAgent } from "niceeval/adapter";
import { dockerSandbox } from "niceeval/sandbox";

export default defineExperiment({
  description: "Claude Code in Docker. Needs ANTHROPIC_API_KEY.",
  agent: claudeCodeAgent(),
  model: "claude-sonnet-4-6",
  sandbox: dockerSandbox(),
  evals: ["coding"],
  budget: 2,
});
