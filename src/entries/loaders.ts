export { loadCsv, loadJson, loadJsonl, loadText, loadYaml } from "../project/formats/data/loaders.ts";
export { loadGitTasks } from "../project/formats/git/loader.ts";
export { loadAgentEvalFixtures, loadHarborTasks } from "../project/formats/loaders.ts";

// The types that those above are made of.
export type { Checked, Issue, Rows, StandardSchema } from "../project/formats/data/loaders.ts";
export type { AgentEvalOptions, HarborOptions } from "../project/formats/loaders.ts";
