// Many sandboxed attempts with injected faults. Exits 1 if anything grows or is left behind.
// Usage: node bench/soak.js [attempts]. It uses Docker where DOCKER_HOST is set, and otherwise the local sandbox.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { descriptorsOf, folderWith, median, niceeval, statusMb } from "./support/measure.js";
import { shellProject } from "./support/projects.js";

const runs = Number(process.argv[2] ?? 2000);
const inDocker = Boolean(process.env.DOCKER_HOST);
const MARK = `4242.${process.pid}`;

// One send in twenty meets a fault. Each kind has its own code, or fail-fast would end the run.
const send = `const n = (globalThis.sends = (globalThis.sends ?? 0) + 1);
  const fault = n % 20 === 0 ? (n / 20) % 5 : -1;
  if (fault === 0) throw new Error("injected outage");
  if (fault === 1) await ctx.sandbox.stop();
  if (fault === 2) await ctx.sandbox.runShell("trap '' TERM; sleep ${MARK}");
  if (fault === 3) void Promise.reject(new Error("injected stray rejection"));
  if (fault === 4) await ctx.sandbox.runShell("kill -9 $$").then(() => ctx.sandbox.readFile("absent"));`;
const test = `const turn = await t.send({ text: "echo x > file; sleep ${MARK} >/dev/null 2>&1 &", timeoutMs: 5000 }); turn.succeeded(); t.sandbox.fileChanged("file");`;
const project = shellProject({ sandbox: inDocker ? "dockerSandbox()" : "localSandbox()", runs, send, test });

const containers = () => (inDocker ? execFileSync("docker", ["ps", "-aq"], { encoding: "utf8" }).split("\n") : []);
const [before, temporary, samples] = [containers(), folderWith({}), []];
const onSample = ([supervisor, worker]) =>
  worker &&
  samples.push({ mb: statusMb(supervisor, "VmRSS") + statusMb(worker, "VmRSS"), descriptors: descriptorsOf(worker) });
const { seconds } = await niceeval(project, "run --json report.json", {
  env: { TMPDIR: temporary },
  codes: [1, 3],
  onSample,
});

function isMarked(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(MARK);
  } catch {
    return false;
  }
}

const { passed, failed, errored, results } = JSON.parse(readFileSync(join(project, "report.json"), "utf8"));
const quarter = (at, key) =>
  median(samples.slice((samples.length * at) / 4, (samples.length * (at + 1)) / 4).map((sample) => sample[key]));
const [memory, descriptors] = ["mb", "descriptors"].map((key) =>
  [0, 1, 2, 3].map((at) => Math.round(quarter(at, key))),
);
const left = {
  containers: containers().filter((id) => !before.includes(id)).length,
  processes: readdirSync("/proc").filter((name) => /^\d+$/.test(name) && isMarked(name)).length,
  "temporary files": readdirSync(temporary).length,
};

console.log(
  `\n### Soak\n\n${results.length} ${inDocker ? "Docker" : "local"} attempts in ${Math.round(seconds)} s: ${passed} passed, ${failed} failed, ${errored} errored.`,
);
console.log(`Memory by quarter of the run: ${memory.join(", ")} MB. Open descriptors: ${descriptors.join(", ")}.`);
console.log(
  `Left behind: ${Object.entries(left)
    .map(([what, count]) => `${count} ${what}`)
    .join(", ")}.`,
);
const isSound =
  results.length === runs &&
  passed === runs - Math.floor(runs / 20) &&
  Object.values(left).every((count) => count === 0);
if (!isSound || memory[3] > memory[1] * 1.25 || descriptors[3] > descriptors[1] + 8) process.exitCode = 1;
