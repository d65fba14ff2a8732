import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { accessTo } from "../../src/sandbox/access.ts";
import { project, repository, scratch } from "../support/project.ts";
import { hasDocker, images } from "../support/services.ts";

function suite(spec, assertion) {
  return project({
    "experiments/main.ts": `
      import { defineExperiment } from "niceeval";
      import { defineSandboxAgent } from "niceeval/adapter";
      import { dockerSandbox, localSandbox } from "niceeval/sandbox";
      const agent = defineSandboxAgent({
        name: "scripted",
        async send({ text }, ctx) {
          await ctx.sandbox.runShell("echo " + text + " >>answer.txt");
          return { status: "completed", events: [] };
        },
      });
      export default defineExperiment({ agent, sandbox: ${spec} });`,
    "evals/task.eval.ts": `
      import { defineEval } from "niceeval";
      import { equals } from "niceeval/expect";
      export default defineEval({
        async test(t) {
          await t.send("one");
          await t.send("two");
          t.check(await t.sandbox.readFile("answer.txt"), equals(${JSON.stringify(assertion)}));
        },
      });`,
  });
}

describe.each([
  ["local", true, "localSandbox()"],
  ["docker", hasDocker, `dockerSandbox({ image: "${images.busybox}" })`],
])("%s, through the CLI", (provider, available, spec) => {
  test.skipIf(!available)("a failure is kept, entered, restored to a turn and stopped", async () => {
    const { run, report } = suite(spec, "something else");
    const access = await accessTo(provider);
    const { results, output } = await report("run --keep-sandbox", { exit: 1 });
    const [{ locator, sandbox }] = results;
    onTestFinished(() => access.destroy(sandbox.sandboxId));
    expect(output).toContain("sandbox enter");
    expect(await access.state(sandbox.sandboxId)).toBe("dormant");
    expect((await run(`sandbox enter ${locator} -- cat answer.txt`)).stdout).toBe("one\ntwo\n");

    await run(`sandbox restore ${locator} --turn s1/t1`);
    expect((await run(`sandbox enter ${locator} -- cat answer.txt`)).stdout).toBe("one\n");

    expect((await run("sandbox stop --all")).stdout.match(/^stopped/gm)).toHaveLength(2);
    expect(await access.state(sandbox.sandboxId)).toBe("expired");
  });

  test.skipIf(!available)("six attempts, and a later run, call prepare once, and --force again", async () => {
    const hook = `async (box) => { console.log("preparing", "${Math.random()}"); await box.writeFiles({ "answer.txt": "ready\\n" }); }`;
    const { report } = suite(`${spec}.prepare(${hook})`, "ready\none\ntwo\n");
    const env = { XDG_CACHE_HOME: scratch() };
    const [first, later] = [await report("run --runs 6", env), await report("run --runs 7", env)];
    expect([...first.results, ...later.results].map(({ verdict }) => verdict)).toEqual(Array(13).fill("passed"));
    expect((first.output + later.output).match(/preparing 0\./g)).toHaveLength(1);
    expect((await report("run --force", env)).output.match(/preparing 0\./g)).toHaveLength(1);
  });
});

test("sandbox test says what it will create, and runs the suite", async () => {
  const { stdout } = await suite("localSandbox()", "").run("sandbox test", { XDG_CACHE_HOME: scratch() });
  expect(stdout).toMatch(/will create.*✓ stdin.*\d+ passed/s);
});

test("a local sandbox's folder is removed though no descriptor is free", () => {
  const root = join(scratch(), "sandbox");
  mkdirSync(join(root, "home"), { recursive: true });
  const program = `
    import { closeSync, openSync } from "node:fs";
    import { removeFolder } from "./src/sandbox/providers/local/folder.ts";
    const held = [];
    try { for (;;) held.push(openSync("/dev/null")); } catch {}
    setTimeout(() => closeSync(held.pop()), 200);
    await removeFolder(process.argv[1]);`;
  const script = 'ulimit -n 128; exec "$0" --import tsx --input-type module -e "$1" "$2"';
  const { stderr } = spawnSync("sh", ["-c", script, process.execPath, program, root], {
    cwd: repository,
    encoding: "utf8",
  });
  expect({ stderr, left: existsSync(root) }).toEqual({ stderr: "", left: false });
});
