export { loadCsv, loadJson, loadJsonl, loadText, loadYaml } from "../project/formats/data/loaders.ts";
