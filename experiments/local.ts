import { defineExperiment } from "niceeval";
import { scriptedAgent } from "./scripted-agent.ts";

export default defineExperiment({
  description: "The scripted agent in the local sandbox. Needs no key and no Docker.",
  agent: scriptedAgent,
  evals: ["coding", "assistant", "jobs"],
});
