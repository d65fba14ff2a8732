// Whether time grows faster than the work.
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { alternate, heading, niceeval, row, times } from "./support/measure.js";
import { echoProject } from "./support/projects.js";

async function withOldSnapshots(count) {
  const project = echoProject(10);
  await niceeval(project, "run");
  const folder = join(project, ".niceeval/echo");
  const snapshot = join(
    folder,
    readdirSync(folder).find((name) => !name.startsWith(".")),
  );
  const meta = JSON.parse(readFileSync(join(snapshot, "snapshot.json"), "utf8"));
  for (let age = 1; age <= count; age++) {
    const startedAt = new Date(Date.parse(meta.startedAt) - age * 60_000).toISOString();
    const copy = join(folder, `${startedAt.replace(/[:.]/g, "-")}-copy`);
    cpSync(snapshot, copy, { recursive: true });
    writeFileSync(join(copy, "snapshot.json"), JSON.stringify({ ...meta, startedAt }));
  }
  await niceeval(project, "run");
  return project;
}

const [few, many] = [await withOldSnapshots(0), await withOldSnapshots(1000)];
const [oneFile, manyFiles] = [echoProject(500), echoProject(500, 500)];
const results = await alternate({
  few: () => niceeval(few, "run"),
  many: () => niceeval(many, "run"),
  oneFile: () => niceeval(oneFile, "run --force"),
  manyFiles: () => niceeval(manyFiles, "run --force"),
});
const [small, large] = [await niceeval(echoProject(10_000), "run"), await niceeval(echoProject(100_000), "run")];

heading("Scale");
row("10 evals, no old snapshot", results.few);
row("10 evals, 1,000 old snapshots", results.many, times(results.many, results.few));
row("500 evals in one file", results.oneFile);
row("500 evals in 500 files", results.manyFiles, times(results.manyFiles, results.oneFile));
row("10,000 attempts (one run)", small);
row("100,000 attempts (one run)", large, times(large, small));
