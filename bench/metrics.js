// What metrics add to `show`. BENCH_BEFORE names the bin/niceeval.js of another build, to time it on the same results.
import { cpSync } from "node:fs";
import { alternate, folderWith, heading, measure, niceeval, row, times, writeFiles } from "./support/measure.js";
import { echoProject } from "./support/projects.js";

const ATTEMPTS = 10_000;

/** No two scores are equal, which is the most work for the cache of results. */
const scored = `import { makeAssertion } from "niceeval/expect";
export default Array.from({ length: ${ATTEMPTS} }, (_, n) => ({ async test(t) {
  await t.send("case " + n);
  for (let at = 0; at < 10; at++)
    t.check(Math.random(), makeAssertion({ name: "score" + at, severity: "soft", score: (value) => value }));
} }));`;

const [plain, measured] = [echoProject(ATTEMPTS), writeFiles(echoProject(1), { "evals/f0.eval.ts": scored })];
for (const project of [plain, measured]) await niceeval(project, "run");
const subjects = { plain: () => niceeval(plain, "show"), measured: () => niceeval(measured, "show") };

const { BENCH_BEFORE } = process.env;
if (BENCH_BEFORE) {
  // Copies, since each build keeps its own cache.
  for (const [name, project] of Object.entries({ plainBefore: plain, measuredBefore: measured })) {
    const cwd = folderWith({});
    cpSync(project, cwd, { recursive: true });
    subjects[name] = () => measure(process.execPath, [BENCH_BEFORE, "show"], { cwd });
  }
}
await alternate(subjects, 1);
const results = await alternate(subjects);

heading("`show` on 10,000 attempts");
row("Three plain assertions", results.plain);
row("Ten metrics", results.measured, times(results.measured, results.plain));
if (BENCH_BEFORE) {
  row("The other build, three plain assertions", results.plainBefore);
  row("The other build, ten metrics", results.measuredBefore);
  row(
    "Ten metrics, against the other build on the same results",
    results.measured,
    times(results.measured, results.measuredBefore),
  );
  row(
    "Ten metrics, against the other build on plain ones",
    results.measured,
    times(results.measured, results.plainBefore),
  );
}
