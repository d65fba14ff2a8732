// In-process attempts, from start to exit.
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { alternate, folderWith, heading, measure, niceeval, row, times, writeFiles } from "./support/measure.js";
import { echoProject } from "./support/projects.js";

/** The floor that the file system sets: the same folders and files as the run made, and nothing else. */
function rewrite(project) {
  const store = join(project, ".niceeval");
  const entries = readdirSync(store, { recursive: true, withFileTypes: true }).map((entry) => {
    const path = join(entry.parentPath, entry.name);
    return { path: path.slice(store.length), bytes: entry.isFile() && readFileSync(path) };
  });
  const [target, startedAt] = [folderWith({}), performance.now()];
  for (const { path, bytes } of entries) {
    if (bytes) writeFileSync(target + path, bytes);
    else mkdirSync(target + path);
  }
  return { seconds: (performance.now() - startedAt) / 1000 };
}

let last;
const first = (count) => () => niceeval((last = echoProject(count)), "run");
const one = echoProject(1);
const results = await alternate({
  node: () => measure(process.execPath, ["-e", ""]),
  one: () => niceeval(one, "run --force"),
  thousand: first(1000),
  many: first(10_000),
  files: async () => rewrite(last),
  show: () => niceeval(last, "show"),
  compare() {
    cpSync(join(last, ".niceeval"), join(last, "baseline"), { recursive: true });
    return niceeval(last, "compare baseline .niceeval");
  },
  reused: () => niceeval(last, "run"),
  oneMore: () => niceeval(writeFiles(last, { "evals/new.eval.ts": "export default { test() {} };" }), "run"),
});

heading("In-process attempts");
row("Node, doing nothing", results.node);
row("1 attempt", results.one, `${times(results.one, results.node)} Node`);
row("1,000 attempts", results.thousand);
row("10,000 attempts", results.many, `${times(results.many, results.thousand)} 1,000`);
row("Only writing their files", results.files, `${times(results.files, results.many)} the run`);
row("The same 10,000, all reused", results.reused, `${times(results.reused, results.many)} the first run`);
row("With one new eval", results.oneMore, `${times(results.oneMore, results.many)} the first run`);
row("`show` on 10,000", results.show);
row("`compare`, 10,000 a side", results.compare);
