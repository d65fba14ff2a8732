// In watch mode, the time from saving one eval's file to its result.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { cli, heading, median, REPEATS, row, times, writeFiles } from "./support/measure.js";
import { echoProject } from "./support/projects.js";

async function saveToResult(project) {
  const child = spawn(process.execPath, [cli, "run", "--watch"], { cwd: project, env: { PATH: process.env.PATH } });
  const prints = (stream, text) =>
    new Promise((resolve) => {
      const listen = (chunk) => chunk.includes(text) && (stream.off("data", listen), resolve());
      stream.on("data", listen);
    });
  const idle = () => prints(child.stderr, "watching for changes").then(() => sleep(1500));
  const code = readFileSync(join(project, "evals/f0.eval.ts"), "utf8");
  const samples = [];
  child.stdout.resume();
  await idle();
  for (let round = 0; round < REPEATS; round++) {
    const [savedAt, result, rested] = [performance.now(), prints(child.stdout, "RESULT"), idle()];
    writeFiles(project, { "evals/f0.eval.ts": code.replace('includes("case")', `includes(/case|${round}/)`) });
    await result;
    samples.push((performance.now() - savedAt) / 1000);
    await rested;
  }
  child.stdin.write("q\n");
  return { seconds: median(samples) };
}

heading("Watch mode: from a save to the summary");
const small = await saveToResult(echoProject(10));
row("10 evals in one file", small);
for (const count of [1000, 10_000]) {
  const large = await saveToResult(echoProject(count, count / 10));
  row(`One such file among ${count} evals`, large, times(large, small));
}
