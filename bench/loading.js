// How long large suites take to load, as whole `niceeval list` commands.
import { alternate, folderWith, heading, niceeval, row, times } from "./support/measure.js";

const project = (source, files = {}) =>
  folderWith({ "niceeval.config.ts": "export default {};", "evals/e.eval.ts": source, ...files });

const TASK = {
  "task.toml": `version = "1.0"\n[metadata]\ndifficulty = "easy"\ntags = ["a", "b"]\n[agent]\ntimeout_sec = 900.0
[verifier]\ntimeout_sec = 900.0\n[environment]\ncpus = 1\nmemory = "2G"\nstorage = "10G"\n`,
  "instruction.md": "Do the work.\n".repeat(50),
  "environment/Dockerfile": "FROM debian\n",
  "tests/test.sh": "echo 1 >/logs/verifier/reward.txt\n",
  "solution/solve.sh": "true\n",
};
const tasks = Array.from({ length: 1000 }, (_, n) =>
  Object.entries(TASK).map(([path, text]) => [`tasks/t${n}/${path}`, text]),
);
const rows = Array.from({ length: 100_000 }, (_, n) => `${n},"What is ${n}, plus one?",${n + 1},arithmetic\n`);
const table = { "rows.csv": `id,question,answer,topic\n${rows.join("")}` };

const LOADERS = 'import { defineEvals } from "niceeval"; import { loadCsv, loadHarborTasks } from "niceeval/loaders";';
const projects = {
  "One eval": project("export default { test() {} };"),
  "1,000 Harbor tasks": project(
    `${LOADERS} export default await loadHarborTasks("tasks");`,
    Object.fromEntries(tasks.flat()),
  ),
  "100,000 CSV rows": project(`${LOADERS} await loadCsv("rows.csv"); export default { test() {} };`, table),
  "100,000 CSV rows, each an eval": project(
    `${LOADERS} export default defineEvals(await loadCsv("rows.csv"), { id: "id" }, () => ({ test() {} }));`,
    table,
  ),
};
const results = await alternate(
  Object.fromEntries(Object.entries(projects).map(([name, folder]) => [name, () => niceeval(folder, "list")])),
);

heading("Loading");
for (const [name, result] of Object.entries(results)) row(name, result, times(result, results["One eval"]));
