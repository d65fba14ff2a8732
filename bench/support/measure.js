import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const cli = join(import.meta.dirname, "../../bin/niceeval.js");
export const REPEATS = Number(process.env.BENCH_REPEATS ?? 5);

const root = mkdtempSync(join(tmpdir(), "niceeval-bench-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));

export function writeFiles(dir, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
  return dir;
}

/** Folders are removed only at the end: deleting many files slows the file system for a while. */
export const folderWith = (files) => writeFiles(mkdtempSync(join(root, "p-")), files);

function readOr(path, fallback) {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return fallback;
  }
}

export function treeOf(pid) {
  const children = readOr(`/proc/${pid}/task/${pid}/children`, "").split(" ").filter(Boolean);
  return [pid, ...children.flatMap(treeOf)];
}

export const statusMb = (pid, field) =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readOr(`/proc/${pid}/status`, ""))?.[1] ?? 0) / 1024;

export function descriptorsOf(pid) {
  try {
    return readdirSync(`/proc/${pid}/fd`).length;
  } catch {
    return 0;
  }
}

/** Times a whole process. `mb` is the most resident memory that it and its descendants held at once, on Linux. */
export async function measure(command, args, { cwd, env, codes = [0], onSample } = {}) {
  const { PATH, HOME, DOCKER_HOST } = process.env;
  const startedAt = performance.now();
  const child = spawn(command, args, { cwd, env: { PATH, HOME, DOCKER_HOST, ...env } });
  let [output, mb] = ["", 0];
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (chunk) => (output = (output + chunk).slice(-4000)));
  const sampler = setInterval(() => {
    const tree = treeOf(child.pid);
    mb = Math.max(
      mb,
      tree.reduce((sum, pid) => sum + statusMb(pid, "VmRSS"), 0),
    );
    onSample?.(tree);
  }, 50);
  const code = await new Promise((resolve) => child.on("close", resolve));
  const seconds = (performance.now() - startedAt) / 1000;
  clearInterval(sampler);
  if (!codes.includes(code)) throw new Error(`${command} ${args.join(" ")} exited ${code}:\n${output}`);
  return { seconds, mb, output };
}

export const niceeval = (cwd, args, options) =>
  measure(process.execPath, [cli, ...args.split(" ")], { cwd, ...options });

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** Takes the subjects in turn, several times over, so that a busy moment falls on all alike. Gives the medians. */
export async function alternate(subjects, repeats = REPEATS) {
  const samples = Object.fromEntries(Object.keys(subjects).map((name) => [name, []]));
  for (let round = 0; round < repeats; round++) {
    for (const [name, subject] of Object.entries(subjects)) samples[name].push(await subject());
  }
  const middle = (list) => ({
    seconds: median(list.map(({ seconds }) => seconds)),
    mb: median(list.map(({ mb = 0 }) => mb)),
  });
  return Object.fromEntries(Object.entries(samples).map(([name, list]) => [name, middle(list)]));
}

export function heading(title) {
  console.log(`\n### ${title}\n\n| Work | Time | Peak memory | Ratio |\n| --- | --- | --- | --- |`);
}

export function row(work, { seconds, mb }, ratio = "") {
  console.log(`| ${work} | ${seconds.toFixed(2)} s | ${mb ? `${Math.round(mb)} MB` : ""} | ${ratio} |`);
}

export const times = (a, b) => `${(a.seconds / b.seconds).toFixed(2)} ×`;
