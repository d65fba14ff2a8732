import { defineExperiment } from "niceeval";
import { geminiAgent } from "niceeval/adapter";
import { dockerSandbox } from "niceeval/sandbox";

export default defineExperiment({
  description: "Gemini CLI in Docker. Needs GEMINI_API_KEY.",
  agent: geminiAgent(),
  model: "gemini-2.5-pro",
  sandbox: dockerSandbox(),
  evals: ["coding"],
  budget: 2,
});
