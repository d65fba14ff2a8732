import assert from "node:assert/strict";
import { type Check, heartbeat, isBeating, outputOf } from "./check.ts";
import { createSandbox } from "../handle.ts";

const AWKWARD = ["a b", "it's", '"$HOME" `id` \\n', "line\nbreak\n", "é日本語😀", "", "-n", "*"];

export const commandChecks: Check[] = [
  {
    name: "exit codes and both streams",
    async run({ sandbox }) {
      const { stdout, stderr, exitCode } = await sandbox.runShell("printf out; printf err >/dev/stderr; exit 3");
      assert.deepEqual({ stdout, stderr, exitCode }, { stdout: "out", stderr: "err", exitCode: 3 });
      assert.equal((await sandbox.runShell("kill -9 $$")).exitCode, 137);
      assert.equal((await sandbox.runCommand("no-such-program")).exitCode, 127);
    },
  },
  {
    name: "arguments arrive unchanged",
    async run({ sandbox }) {
      const { stdout } = await sandbox.runCommand("printf", ["[%s]", ...AWKWARD]);
      assert.equal(stdout, AWKWARD.map((text) => `[${text}]`).join(""));
    },
  },
  {
    name: "stdin",
    async run({ sandbox }) {
      const stdin = "é日本語\n".repeat(50_000);
      assert.ok((await sandbox.runCommand("cat", [], { stdin })).stdout === stdin, "cat did not return its input");
      assert.equal((await sandbox.runCommand("cat")).stdout, "");
      assert.equal((await sandbox.runCommand("true", [], { stdin })).exitCode, 0);
    },
  },
  {
    name: "environment variables reach one command only",
    async run({ sandbox }) {
      const env = { VALUE: AWKWARD.join("") };
      assert.equal((await sandbox.runShell('printf %s "$VALUE"', { env })).stdout, env.VALUE);
      assert.equal(await outputOf(sandbox, 'printf %s "$VALUE"'), "");
    },
  },
  {
    name: "working directory",
    async run({ sandbox }) {
      assert.equal(await outputOf(sandbox, "mkdir 'a b' && pwd"), `${sandbox.workdir}\n`);
      assert.equal((await sandbox.runShell("pwd", { cwd: "a b" })).stdout, `${sandbox.workdir}/a b\n`);
      assert.notEqual((await sandbox.runShell("pwd", { cwd: "missing" })).exitCode, 0);
    },
  },
  {
    name: "users",
    skip: ({ instance }) => (instance.singleUser ? "the provider has one user" : undefined),
    async run({ sandbox }) {
      assert.notEqual(await outputOf(sandbox, 'touch "$HOME/.writable" && id -u'), "0\n", "commands run as root");
      assert.equal((await sandbox.runCommand("id", ["-u"], { root: true })).stdout, "0\n");
    },
  },
  {
    name: "commands run side by side",
    async run({ sandbox }) {
      const meet = (own: string, other: string): Promise<string> =>
        outputOf(sandbox, `touch ${own}; until [ -e ${other} ]; do sleep 0.05; done; yes ${own} | head -n 50000`);
      const [first, second] = await Promise.all([meet("one", "two"), meet("two", "one")]);
      assert.ok(first === "one\n".repeat(50_000) && second === "two\n".repeat(50_000), "the outputs were mixed");
    },
  },
  {
    name: "a timeout kills the whole process tree",
    async run({ sandbox }) {
      const script = `touch beat; ${heartbeat("beat")} & (setsid ${heartbeat("beat")} &); env -i ${heartbeat("beat")}`;
      const { timedOut, exitCode } = await sandbox.runShell(script, { timeoutMs: 1500 });
      assert.deepEqual({ timedOut, exitCode }, { timedOut: true, exitCode: 124 });
      assert.equal(await isBeating(sandbox, "beat"), false, "a child is still running");
    },
  },
  {
    name: "an abort kills the command",
    async run({ sandbox }) {
      const stop = new AbortController();
      const running = sandbox.runShell(heartbeat("aborted"), { signal: stop.signal });
      await outputOf(sandbox, "until [ -e aborted ]; do sleep 0.05; done");
      stop.abort(new Error("enough"));
      await assert.rejects(running, /enough/);
      assert.equal(await isBeating(sandbox, "aborted"), false, "the command is still running");
    },
  },
  {
    name: "a background server that holds stdout lives on",
    async run({ sandbox }) {
      const server = "while echo noise; do echo >>served; sleep 0.05; done";
      assert.match(await outputOf(sandbox, `touch served; (${server}) & echo started`), /started/);
      assert.equal(await isBeating(sandbox, "served"), true, "the server has died");
    },
  },
  {
    name: "a sandbox that ends fails its commands",
    async run(subject) {
      const instance = await subject.create();
      const sandbox = createSandbox(instance, { localRoot: "." });
      const lost = { code: "sandbox-lost" };
      const running = assert.rejects(sandbox.runShell("touch began; sleep 60"), lost);
      await outputOf(sandbox, "until [ -e began ]; do sleep 0.05; done");
      await Promise.all([instance.destroy(), running]);
      await assert.rejects(sandbox.runCommand("true"), lost);
      await instance.destroy();
      assert.ok(!(await subject.provider.list()).some(({ id }) => id === instance.id), "it is still listed");
    },
  },
];
