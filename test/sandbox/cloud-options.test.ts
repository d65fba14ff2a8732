import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, expect, test, vi } from "vitest";
import { deltaSandbox, kubernetesSandbox, vercelSandbox } from "../../src/entries/sandbox.ts";
import { importPeer } from "../../src/sandbox/providers/cloud.ts";
import { cli } from "../support/project.ts";
import { hasCloud } from "../support/services.ts";
import { sends } from "../support/suites.ts";
import { onService } from "./cloud-support.ts";

const task = sends("true");
const answers = (script, expected) =>
  `t.check((await t.send(${JSON.stringify(script)})).message, equals(${JSON.stringify(expected)}));`;

test("an option that a provider cannot honour is refused", () => {
  expect(() => kubernetesSandbox({ network: "none" })).toThrow('has no option "network"');
  expect(() => deltaSandbox({ network: "none" })).toThrow('has no option "network"');
  expect(() => vercelSandbox({ image: "a", snapshotId: "b" })).toThrow("not both");
});

test("a missing package is named with the command that installs it", async ({ onTestFinished }) => {
  const spy = vi.spyOn(process, "versions", "get").mockReturnValue({ ...process.versions, node: "24.0.0" });
  onTestFinished(() => spy.mockRestore());
  const missing = Object.assign(new Error("Cannot find package 'e2b' imported from x"), {
    code: "ERR_MODULE_NOT_FOUND",
  });
  await expect(importPeer("e2b", () => Promise.reject(missing))).rejects.toMatchObject({
    remedy: "Run `npm install --save-dev e2b`.",
  });
});

describe.skipIf(!hasCloud)("before anything is created", () => {
  const oldNode = {
    NODE_OPTIONS: "--import=data:text/javascript,Object.defineProperty(process.versions,`node`,{value:`20.19.0`})",
  };
  const offline = { task: [task, `environment: { network: "none" }`] };
  test.for([
    ["E2B", "E2B_API_KEY is not set", { env: { E2B_API_KEY: "" } }],
    ["Vercel", "VERCEL_TEAM_ID is not set", { env: { VERCEL_TEAM_ID: "" } }],
    ["Vercel", "needs Node 22.19", { env: oldNode }],
    ["Delta 1.0", "delta-cli is not on the PATH", { env: { PATH: "/usr/bin:/bin" } }],
    ["Delta 1.0", "the oldest supported is 1.0.87", { start: { version: "1.0.9" } }],
    ["Delta 1.1", "has no credentials", { start: { credentials: false } }],
    ["Delta 1.0", "has no --gpu-type flag", { options: { gpuType: "A100" } }],
    ["Delta 1.1", "needs network", { tests: offline }],
    ["Kubernetes", "no Kubernetes cluster is configured", { env: { KUBECONFIG: "" } }],
    ["Kubernetes", "gives the role that is needed", { start: { role: false } }],
  ])("%s: %s", async ([name, message, { env, tests = { task }, ...settings }]) => {
    const { run, service } = await onService(name, tests, settings);
    expect((await run("run", { ...env, exit: 2 })).stderr).toContain(message);
    expect(service.named("create")).toEqual([]);
  });
});

describe.skipIf(!hasCloud)("options reach the service", () => {
  const gpu = { image: "cuda", cpus: 2, memoryMb: 4096, gpus: 1, gpuMemoryMb: 8000, backend: "b" };
  const flags = { cpu: "2", memory: "4Gi", gpu: "1", "gpu-mem": "8000", provider: "b", "max-life": "20" };
  test.for([
    ["E2B", { network: "none" }, { body: { allow_internet_access: false, timeout: 1200 } }],
    [
      "Vercel",
      { network: "none", memoryMb: 5000 },
      { body: { networkPolicy: { mode: "deny-all" }, resources: { vcpus: 4 }, persistent: false } },
    ],
    ["Delta 1.0", gpu, { flags: { ...flags, image: "cuda" } }],
    ["Delta 1.1", gpu, { flags: { ...flags, "image-name": "cuda", "shared-workspace": "false" } }],
  ])("%s", async ([name, options, create]) => {
    const { report, service } = await onService(name, { task }, { options });
    expect((await report()).verdicts).toEqual({ task: "passed" });
    expect(service.named("create")).toMatchObject([create]);
  });

  test("Vercel's workspace is not its HOME", async () => {
    const { report } = await onService("Vercel", {
      task: answers("touch ~/.settings; echo ~; pwd; ls -A", "/vercel\n/vercel/sandbox\n"),
    });
    expect((await report()).verdicts).toEqual({ task: "passed" });
  });

  test("attempts past E2B's limit wait off their clock, and a coding agent is warned of the small template", async () => {
    const experiment = { agent: "unattended: true" };
    const { report, service } = await onService("E2B", { task: sends("sleep 9") }, { start: { limit: 1 }, experiment });
    const { results, stderr } = await report("run --runs 2 --timeout 17000");
    expect(results.map(({ verdict }) => verdict)).toEqual(["passed", "passed"]);
    expect(service.named("create").length).toBeGreaterThan(5);
    expect(stderr).toContain("base template has 512 MB");
  });

  test("a template without the wanted Node is refused", async () => {
    const { report, service } = await onService(
      "E2B",
      { task },
      { options: { runtime: process.version.startsWith("v24") ? "node20" : "node24" } },
    );
    expect((await report("run", { exit: 3 })).results[0].error.message).toContain("leave `runtime` out");
    expect(service.left()).toEqual([]);
  });
});

describe.skipIf(!hasCloud)("pods", () => {
  test("have no token, and take an eval's own image and limits", async () => {
    const script = "id -u; pwd; ls /var/run/secrets; env | grep -c SERVICE_ACCOUNT; which bash";
    const environment = `environment: { image: "localhost/niceeval-test:busybox", cpus: 0.25, memoryMb: 64 }`;
    const hungry = `t.check((await t.sandbox.runShell("tail /dev/zero")).stderr, includes("ran out of memory"));`;
    const { report, service } = await onService("Kubernetes", {
      task: [answers(script, "0\n/\n0\n") + hungry, environment],
    });
    const { verdicts, output } = await report();
    expect(verdicts, output).toEqual({ task: "passed" });
    expect(service.named("create")[0].body.spec).toMatchObject({
      automountServiceAccountToken: false,
      activeDeadlineSeconds: 1200,
      containers: [{ resources: { limits: { cpu: "250m", memory: "64Mi" } } }],
    });
  });

  test("that cannot start give the real reason", async () => {
    const { report, service } = await onService(
      "Kubernetes",
      {
        image: [task, `environment: { image: "localhost/missing:1" }`],
        large: [task, `environment: { cpus: 512 }, timeoutMs: 4000`],
      },
      { options: { imagePullPolicy: "Never" } },
    );
    const { byName } = await report("run", { exit: 3 });
    expect(byName.image.error).toMatchObject({
      blame: "infrastructure",
      message: expect.stringContaining("ErrImageNeverPull"),
    });
    expect(byName.large.error).toMatchObject({
      blame: "infrastructure",
      message: expect.stringContaining("Insufficient cpu"),
    });
    expect(await service.left()).toEqual([]);
  });

  test("with runAsUser meet the restricted security standard", async () => {
    const start = { labels: ["pod-security.kubernetes.io/enforce=restricted"] };
    const tests = { task: `${answers("id -u | tee file", "1234\n")} t.sandbox.fileChanged("file");` };
    const { report, run, write, read } = await onService("Kubernetes", tests, { start, options: { runAsUser: 1234 } });
    const { results, output } = await report("run --keep-sandbox=all");
    expect(results[0].verdict, output).toBe("passed");
    expect((await run(`sandbox enter ${results[0].locator} -- cat file`)).stdout).toBe("1234\n");
    write({ "experiments/x.ts": read("experiments/x.ts").replace(',"runAsUser":1234', "") });
    expect((await report("run", { exit: 3 })).results[0].error.message).toContain("violates PodSecurity");
  });
});

test.skipIf(!hasCloud).for(["E2B", "Kubernetes"])("%s: enter opens a shell on a terminal", async (name) => {
  const { report, dir, env } = await onService(name, { task: sends("mkdir made; echo inside >made/file") });
  const [{ locator }] = (await report("run --keep-sandbox=all")).results;
  const command = `${process.execPath} ${cli} sandbox enter ${locator}`;
  const terminal = spawn("script", ["-qec", command, "/dev/null"], {
    cwd: dir,
    env: { PATH: process.env.PATH, ...env },
  });
  let screen = "";
  terminal.stdout.on("data", (chunk) => (screen += chunk));
  await vi.waitFor(() => expect(screen).toContain("$ "), { timeout: 30_000 });
  terminal.stdin.write("cd made\rcat file\rexit\r");
  expect(await once(terminal, "close")).toEqual([0, null]);
  expect(screen).toContain("inside");
});
