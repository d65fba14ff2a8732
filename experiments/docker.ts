import { defineExperiment } from "niceeval";
import { dockerSandbox } from "niceeval/sandbox";
import { scriptedAgent } from "./scripted-agent.ts";

export default defineExperiment({
  description: "The scripted agent in Docker. Needs no key.",
  agent: scriptedAgent,
  sandbox: dockerSandbox(),
  evals: ["coding", "assistant", "jobs", "harbor"],
});
