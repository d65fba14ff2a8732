import { defineExperiment } from "niceeval";
import { opencodeAgent } from "niceeval/adapter";
import { dockerSandbox } from "niceeval/sandbox";

export default defineExperiment({
  description: "opencode in Docker. Needs ANTHROPIC_API_KEY.",
  agent: opencodeAgent(),
  model: "anthropic/claude-sonnet-4-6",
  sandbox: dockerSandbox(),
  evals: ["coding"],
  budget: 2,
});
