export { loadCsv, loadJson, loadJsonl, loadText, loadYaml } from "../project/formats/data/loaders.ts";
export { loadAgentEvalFixtures, loadHarborTasks } from "../project/formats/loaders.ts";
