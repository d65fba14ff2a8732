import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { redact } from "../../src/core/redact.ts";
import {
  createCheckpoint,
  defineSandbox,
  dockerSandbox,
  localSandbox,
  restoreCheckpoint,
} from "../../src/entries/sandbox.ts";
import { createSandbox, noSandbox } from "../../src/sandbox/handle.ts";
import { providerOf } from "../../src/sandbox/spec.ts";
import { blamed } from "../support/blame.ts";
import { project } from "../support/project.ts";
import { createRequest, open, plain } from "./support.ts";

test("200 MB of output is cut in the result, and reaches onStdout whole", async () => {
  const { sandbox } = await open();
  let received = 0;
  const onStdout = (text) => void (received += text.length);
  const result = await sandbox.runShell("echo start; head -c 200000000 /dev/zero | tr '\\0' x; echo ' end'", {
    onStdout,
  });
  expect(received).toBe(200_000_011);
  expect(result.truncated).toBe(true);
  expect(result.stdout.length).toBeLessThan(17 * 2 ** 20);
  expect([result.stdout.slice(0, 7), result.stdout.slice(-6)]).toEqual(["start\nx", "x end\n"]);
});

test("output arrives while the command runs, in whole characters", async () => {
  const { sandbox } = await open();
  const chunks = [];
  const onStdout = async (text) => {
    chunks.push(text);
    await sandbox.writeFiles({ seen: "" });
  };
  await sandbox.runShell(String.raw`printf 'a\303'; until [ -e seen ]; do sleep 0.02; done; printf '\251'`, {
    onStdout,
  });
  expect(chunks).toEqual(["a", "é"]);
});

test("a listener that throws ends the command with its error", async () => {
  const { sandbox } = await open();
  const onStdout = () => Promise.reject(new Error("bad listener"));
  await expect(sandbox.runShell("echo hello; sleep 600", { onStdout })).rejects.toThrow("bad listener");
});

test("aborting a view kills its commands and no others", async () => {
  const { instance, sh } = await open();
  const turn = new AbortController();
  const view = createSandbox(instance, { localRoot: ".", signal: turn.signal });
  const killed = expect(view.runShell("echo $$ >pid; sleep 600")).rejects.toThrow("turn over");
  const others = Array.from({ length: 12 }, () => sh("until [ -e go ]; do sleep 0.05; done; echo lived"));
  await sh("until [ -s pid ]; do sleep 0.02; done");
  turn.abort(new Error("turn over"));
  await killed;
  expect(await sh("touch go; kill -0 $(cat pid) || echo gone")).toBe("gone\n");
  expect(new Set(await Promise.all(others))).toEqual(new Set(["lived\n"]));
  await expect(view.writeFiles({ late: "" })).rejects.toThrow("turn over");
});

test.skipIf(process.platform !== "linux")("a command can be interrupted with SIGINT", async () => {
  const { sandbox } = await open();
  expect((await sandbox.runCommand("sh", ["-c", "kill -INT $$; echo ignored"])).exitCode).toBe(130);
});

test("secrets in env are registered, and neither timing nor progress shows them", async () => {
  const [commands, progress] = [[], []];
  const onCommand = (display) => (exitCode) => commands.push([display, exitCode]);
  const feedback = { progress: ({ message }) => progress.push(message) };
  const { sandbox } = await open(plain(), {}, { onCommand, feedback });
  const env = { SOME_API_KEY: "made-up-key-123456", PLACE: "somewhere-private", UNSET: undefined };
  const script = "printf made-up-; sleep 0.1; echo key-123456 ${UNSET-unset}\n: made-up-key-123456 somewhere-private";
  expect((await sandbox.runShell(script, { env, stream: true })).stdout).toBe("made-up-key-123456 unset\n");
  expect(redact("made-up-key-123456")).toBe("[redacted]");
  expect(progress).toEqual(["[redacted] unset"]);
  expect(commands).toEqual([["printf made-up-; sleep 0.1; echo key-123456 ${UNSET-unset} : $SOME_API_KEY $PLACE", 0]]);
});

test("uploadDirectory keeps modes and links, and skips ignored names at any depth", async () => {
  const { dir } = project({ "fixture/run.sh": "echo ran", "fixture/a/skip/x": "", "fixture/a/b": "" });
  chmodSync(join(dir, "fixture/run.sh"), 0o755);
  symlinkSync("run.sh", join(dir, "fixture/link"));
  const { sandbox, sh } = await open(plain(), {}, { localRoot: dir });
  await sandbox.uploadDirectory("fixture", "app", { ignore: ["skip"] });
  expect(await sh("app/link; readlink app/link; ls app/a")).toBe("ran\nrun.sh\nb\n");
  expect(await blamed(sandbox.uploadDirectory("fixtures"), "eval.run")).toMatchObject({
    code: "file-missing",
    blame: "eval",
  });
});

test("reading a pipe or a huge file is refused at once", async () => {
  const { sandbox, sh } = await open();
  await sh("mkfifo pipe; truncate -s 1G huge");
  expect(await blamed(sandbox.readFile("pipe"), "eval.run")).toMatchObject({ code: "file-missing", blame: "eval" });
  expect(await blamed(sandbox.downloadFile("huge"), "eval.run")).toMatchObject({
    code: "file-too-large",
    blame: "eval",
  });
  expect(await blamed(sandbox.readFile("huge"), "eval.run")).toMatchObject({ code: "file-too-large", blame: "agent" });
});

test("readSourceFiles", async () => {
  const { sandbox } = await open();
  expect(await sandbox.readSourceFiles()).toHaveLength(0);
  await sandbox.writeFiles({
    "src/b.ts": "use(b); // note",
    "a.js": "a",
    "EVAL.ts": "",
    "x/dist/c.js": "",
    "d.py": "",
  });
  const files = await sandbox.readSourceFiles();
  expect(files.text()).toBe("// a.js\na\n// src/b.ts\nuse(b); // note");
  expect(files.code()).not.toContain("note");
  expect([files.fileMatchingAll([/use/g, /b/g]).path, files.hasPath(/dist/)]).toEqual(["src/b.ts", false]);
  expect((await sandbox.readSourceFiles({ extensions: [".py"], ignoreDirs: [] })).map(({ path }) => path)).toEqual([
    "d.py",
  ]);
});

test("a checkpoint needs a path, and damaged data is refused", async () => {
  const { sandbox } = await open();
  await restoreCheckpoint(sandbox, await createCheckpoint(sandbox, ["absent"]));
  await expect(createCheckpoint(sandbox, [])).rejects.toThrow("at least one path");
  await expect(restoreCheckpoint(sandbox, Buffer.from("not gzip"))).rejects.toThrow("cannot restore");
});

test("a direct agent's sandbox says how to get a real one", async () => {
  await expect(noSandbox.runShell("ls")).rejects.toThrow("defineSandboxAgent");
});

test("factories refuse wrong options by name", () => {
  expect(() => dockerSandbox({ memoryMb: "512" })).toThrow("memoryMb must be a number above 0");
  expect(() => dockerSandbox({ netwrok: "none" })).toThrow('no option "netwrok"');
  expect(() => localSandbox({ isolation: "strong" })).toThrow('"auto" or "bubblewrap" or "none"');
  expect(() => defineSandbox({ name: "mine" })).toThrow("create must be a function");
});

test("a custom sandbox that arrives after an abort is stopped, and none can be kept", async () => {
  const [abort, stop] = [new AbortController(), vi.fn()];
  const create = () => new Promise((resolve) => setTimeout(resolve, 50, { stop }));
  const provider = await providerOf(defineSandbox({ name: "slow", create }));
  const creating = provider.create(createRequest({ signal: abort.signal }));
  abort.abort(new Error("interrupted"));
  await expect(creating).rejects.toThrow("interrupted");
  await vi.waitFor(() => expect(stop).toHaveBeenCalledOnce());
  await expect(provider.preflight({ keep: true, unattended: false })).rejects.toThrow("--keep-sandbox");
});
