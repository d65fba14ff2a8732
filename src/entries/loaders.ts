export { loadJson, loadYaml } from "../authoring/loaders.ts";
