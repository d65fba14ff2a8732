import { defineExperiment } from "niceeval";
import { codexAgent } from "niceeval/adapter";
import { dockerSandbox } from "niceeval/sandbox";

export default defineExperiment({
  description: "Codex in Docker. Needs CODEX_API_KEY.",
  agent: codexAgent(),
  model: "gpt-5.5",
  sandbox: dockerSandbox(),
  evals: ["coding"],
  budget: 2,
});
