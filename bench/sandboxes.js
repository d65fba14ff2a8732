// Sandboxed attempts, beside what the container engine needs by itself.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import Docker from "dockerode";
import { alternate, heading, median, niceeval, row, times } from "./support/measure.js";
import { shellProject } from "./support/projects.js";

const image = process.env.BENCH_IMAGE ?? "node:24-slim";
const docker = new Docker();

async function bareAttempt() {
  const container = await docker.createContainer({ Image: image, Cmd: ["sleep", "600"] });
  await container.start();
  const exec = await container.exec({ Cmd: ["true"], AttachStdout: true });
  await finished((await exec.start({ hijack: true })).resume(), { writable: false });
  await container.remove({ force: true, v: true });
}

async function bareEngine() {
  const startedAt = performance.now();
  const fiveInTurn = async () => {
    for (let done = 0; done < 5; done++) await bareAttempt();
  };
  await Promise.all(Array.from({ length: 4 }, fiveInTurn));
  return { seconds: (performance.now() - startedAt) / 1000 };
}

async function dockerAttempts() {
  const fixture = Array.from({ length: 200 }, (_, n) => [
    `evals/app/src/${n % 10}/file${n}.js`,
    `export const n = ${n};\n`.repeat(40),
  ]);
  const test = `await t.sandbox.uploadDirectory("app");
    await t.send("echo one > src/0/file0.js"); await t.send("echo two > notes");
    t.check(await t.sandbox.runCommand("test", ["-s", "notes"]), commandSucceeded());`;
  const project = (hook = "") =>
    shellProject({
      sandbox: `dockerSandbox({ image: "${image}" })${hook}`,
      test,
      runs: 20,
      files: Object.fromEntries(fixture),
    });
  const slowStep = '((box) => box.runShell("sleep 2; head -c 20000000 /dev/urandom > ~/dependencies"))';
  const [plain, withSetup, withPrepare] = [project(), project(`.setup${slowStep}`), project(`.prepare${slowStep}`)];
  // With --force, `prepare` would run again too.
  const run = (dir) => () => (
    rmSync(join(dir, ".niceeval/shell"), { recursive: true, force: true }),
    niceeval(dir, "run")
  );
  await run(withPrepare)();
  const results = await alternate({
    bare: bareEngine,
    plain: run(plain),
    setup: run(withSetup),
    prepare: run(withPrepare),
  });
  row("Bare engine: 20 × create, start, exec and remove, 4 at a time", results.bare);
  row(
    "20 attempts: 200 files, two turns, a test command",
    results.plain,
    `${times(results.plain, results.bare)} the engine`,
  );
  row("With a 2 s install in `setup`", results.setup, `${(results.setup.seconds / 20).toFixed(2)} s an attempt`);
  row("With it in `prepare`", results.prepare, `${(results.prepare.seconds / 20).toFixed(2)} s an attempt`);
}

async function largeWorkspace() {
  const test = `await t.sandbox.runShell("for d in $(seq 100); do mkdir $d; for f in $(seq 200); do echo $d $f > $d/$f; done; done; sleep 0.1");
    for (let turn = 0; turn < 8; turn++) { await t.send("echo changed >> 1/1"); await t.sandbox.runShell("true"); }
    t.sandbox.fileChanged("1/1");`;
  const project = shellProject({ sandbox: "localSandbox()", test });
  await niceeval(project, "run");
  const stored = readdirSync(project, { recursive: true }).find((path) => path.endsWith("result.json"));
  const { phases } = JSON.parse(readFileSync(join(project, stored), "utf8"));
  // Turns and commands alternate, and the ledger works in the gaps between them.
  const steps = phases.find(({ name }) => name === "eval.run").children.slice(1);
  const gapAfter = (kind) => {
    const gaps = steps.flatMap((step, at) =>
      step.kind === kind && steps[at + 1] ? steps[at + 1].startOffsetMs - step.startOffsetMs - step.durationMs : [],
    );
    return { seconds: median(gaps) / 1000 };
  };
  row("Among 20,000 files: the diff of a turn that changes one", gapAfter("turn"));
  row("The look before a turn, for what the eval has changed", gapAfter("command"));
}

heading("Sandboxes");
await largeWorkspace();
const hasImage = await docker
  .getImage(image)
  .inspect()
  .then(
    () => true,
    () => false,
  );
if (hasImage) await dockerAttempts();
else
  console.log(
    `\nSkipped the Docker rows: no engine with ${image}. Pull it, or run \`.ci/with-services npm run bench\`.`,
  );
