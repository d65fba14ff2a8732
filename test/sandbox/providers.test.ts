import Docker from "dockerode";
import { execFileSync, spawn } from "node:child_process";
import { randomInt, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readlinkSync } from "node:fs";
import { createServer, connect } from "node:net";
import { createServer as createHttpServer } from "node:http";
import { join } from "node:path";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { dockerSandbox, localSandbox } from "../../src/entries/sandbox.ts";
import { currentOwner, isOwnerDead } from "../../src/sandbox/owner.ts";
import { isEngineHere } from "../../src/sandbox/providers/docker/engine.ts";
import { ensureImage } from "../../src/sandbox/providers/docker/images.ts";
import { providerOf } from "../../src/sandbox/spec.ts";
import { blamed } from "../support/blame.ts";
import { project, scratch } from "../support/project.ts";
import { hasBubblewrap, hasDocker, images } from "../support/services.ts";
import { busybox, createRequest, debian, isolated, open, plain } from "./support.ts";

afterEach(() => void vi.unstubAllEnvs());

const docker = (...args) => execFileSync("docker", args, { encoding: "utf8" });
const lost = (cause) => ({ code: "sandbox-lost", blame: "infrastructure", message: expect.stringMatching(cause) });

describe.each([
  ["local", true, { isolation: "none" }],
  ["bubblewrap", hasBubblewrap, { isolation: "bubblewrap" }],
  ["Docker", hasDocker, { image: images.debian }],
])("%s", (_name, available, options) => {
  const spec = (more) => (options.image ? dockerSandbox : localSandbox)({ ...options, ...more });

  test.skipIf(!available)("kill -9 of the harness ends its sandbox, and not another run's", async () => {
    const other = await open(spec());
    const seconds = `600.${randomInt(1e9)}`;
    const sleepers = () =>
      execFileSync("ps", ["-eo", "args"], { encoding: "utf8" })
        .split("\n")
        .filter((line) => line === `sleep ${seconds}`);
    const holder = join(import.meta.dirname, "holder.ts");
    const run = spawn(process.execPath, ["--import", "tsx", holder, JSON.stringify(options), seconds], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    onTestFinished(() => void run.kill("SIGKILL"));
    const id = String(await once(run.stdout, "data")).trim();
    const listed = async () => (await other.provider.list()).find((sandbox) => sandbox.id === id);
    const { owner } = await listed();
    await vi.waitFor(() => expect(sleepers()).toHaveLength(2), 10_000);
    expect(isOwnerDead(owner)).toBe(false);
    run.kill("SIGKILL");
    await vi.waitFor(async () => expect([await listed(), sleepers()]).toEqual([undefined, []]), 15_000);
    expect(isOwnerDead(owner)).toBe(true);
    expect(await other.sh("echo alive")).toBe("alive\n");
  });

  test.skipIf(!available)("host variables enter only by name, and none enters a snapshot", async () => {
    vi.stubEnv("HOST_ONLY", "from-the-host");
    vi.stubEnv("XDG_CACHE_HOME", scratch());
    const snapshot = randomUUID();
    const first = await open(spec({ env: { GIVEN: "given-by-name" } }));
    expect(await first.sh('cat >/dev/null; echo "$GIVEN,$HOST_ONLY"', { stdin: "given-by-name" })).toBe(
      "given-by-name,\n",
    );
    await first.sh('echo "echo $HOME" >~/tool; ln -s ~/tool link');
    await first.instance.snapshot(snapshot);
    onTestFinished(() => first.provider.snapshots.remove(snapshot));
    await first.instance.destroy();
    const second = await open(spec(), { snapshot });
    const search = "env | grep given-by; grep -rs given-by ~ ${TMPDIR:-/tmp}; true";
    expect(await second.sh(search, { root: !second.instance.singleUser })).toBe("");
    expect(await second.sh("sh link")).toBe(await second.sh("echo $HOME"));
  });
});

test("an owner fits a label, and is dead only when that is known", () => {
  expect(currentOwner()).toMatch(/^[a-z0-9][a-z0-9-]{0,61}[a-z0-9]$/);
  const reusedPid = currentOwner().replace(/\d+$/, "1");
  const owners = [currentOwner(), "", "nonsense", reusedPid.replace(/^\w+/, "elsewhere"), reusedPid];
  expect(owners.map(isOwnerDead)).toEqual([false, false, false, false, process.platform === "linux"]);
});

describe("the local provider", () => {
  const needs = (unattended) => ({ unattended, keep: false });

  test("without bubblewrap it warns, and takes an unattended agent only when told to", async () => {
    vi.stubEnv("PATH", scratch());
    const [auto, none, strict] = await Promise.all([localSandbox(), plain(), isolated()].map(providerOf));
    expect(await auto.preflight(needs(false))).toEqual([expect.stringContaining("no isolation")]);
    await expect(auto.preflight(needs(true))).rejects.toMatchObject({ remedy: expect.stringContaining('"none"') });
    expect(await none.preflight(needs(true))).toHaveLength(1);
    await expect(strict.preflight(needs(false))).rejects.toThrow("bubblewrap is missing");
    expect(auto.unsupported({ image: "x", network: "none", env: {}, gpus: 0 })).toEqual(["image", "network"]);
  });

  test("a command that starts as the sandbox ends does not outlive it", async () => {
    const seconds = `600.${randomInt(1e9)}`;
    for (let round = 0; round < 10; round++) {
      const { instance } = await open();
      const starting = instance.exec({ argv: ["sleep", seconds] }).catch((error) => error.code);
      await new Promise(setImmediate);
      await instance.destroy();
      expect(await starting).toBe("sandbox-lost");
    }
    expect(execFileSync("ps", ["-eo", "args"], { encoding: "utf8" })).not.toContain(seconds);
  });

  test("a command whose watcher is killed fails, and does not hang", async () => {
    const { sandbox } = await open();
    expect(await blamed(sandbox.runCommand("sh", ["-c", "kill -9 $PPID"]), "eval.run")).toMatchObject(
      lost(/server ended/),
    );
  });

  test.skipIf(!hasBubblewrap)("bubblewrap hides the project, and shows the programs of PATH read-only", async () => {
    const { dir } = project({ "tools/bin/greet": "cat ${0%/*}/../lib/greeting", "tools/lib/greeting": "hello\n" });
    execFileSync("chmod", ["+x", join(dir, "tools/bin/greet")]);
    vi.stubEnv("PATH", `${dir}/tools/bin:${process.env.PATH}`);
    const { sandbox, sh } = await open(isolated(), { environment: { network: "none" } });
    expect(await sh("greet")).toBe("hello\n");
    expect(await sh("readlink /proc/self/ns/net")).not.toContain(readlinkSync("/proc/self/ns/net"));
    for (const script of [
      `cat ${process.cwd()}/package.json`,
      `cat ${dir}/niceeval.config.ts`,
      `touch ${dir}/tools/x`,
    ]) {
      expect((await sandbox.runShell(script)).exitCode, script).toBe(1);
    }
    await expect(sandbox.runShell("id", { root: true })).rejects.toMatchObject({ code: "sandbox-unsupported" });
  });
});

describe("the Docker provider", () => {
  /** Points new providers at a server of the test's own. */
  async function serve(server) {
    const path = join(scratch(), "engine.sock");
    await once(server.listen(path), "listening");
    onTestFinished(() => void server.close());
    vi.stubEnv("DOCKER_HOST", `unix://${path}`);
  }

  /** Relays to the real engine. `cuts(request)` drops the connection after the engine has answered. */
  async function relay(cuts = () => false) {
    const host = process.env.DOCKER_HOST ?? "unix:///var/run/docker.sock";
    const sockets = [];
    const server = createServer({ allowHalfOpen: true }, (client) => {
      const engine = connect({ path: host.replace("unix://", ""), allowHalfOpen: true });
      let cut = false;
      sockets.push(
        client.on("error", () => {}),
        engine.on("error", () => {}),
      );
      client.on("data", (chunk) => (cut ||= cuts(String(chunk)))).pipe(engine);
      engine.on("data", (chunk) => (cut ? client.destroy() : client.write(chunk))).on("end", () => client.end());
    });
    await serve(server);
    return { stop: () => [server.close(), ...sockets.map((socket) => socket.destroy())] };
  }

  test("an unreachable engine is named, with the remedy", async () => {
    vi.stubEnv("DOCKER_HOST", `unix://${scratch()}/absent.sock`);
    await expect((await providerOf(dockerSandbox())).preflight({})).rejects.toMatchObject({
      message: expect.stringMatching(/cannot reach Docker at .*absent.sock \(ENOENT\)/),
      remedy: expect.stringContaining("localSandbox()"),
    });
  });

  test.each([
    ["unix:///run/docker.sock", true],
    ["tcp://127.0.0.1:2375", true],
    ["tcp://localhost.example:2375", false],
    ["ssh://builder", false],
  ])("containers of %s can send traces to this machine: %s", (host, expected) => {
    vi.stubEnv("DOCKER_HOST", host);
    expect(isEngineHere()).toBe(expected);
  });

  test("a pull shows progress, and a rate limit in its stream can be retried", async () => {
    const records = [
      { status: "Downloading", id: "a", progressDetail: { current: 2e6, total: 9e6 } },
      { error: "toomanyrequests" },
    ];
    await serve(
      createHttpServer((request, response) => {
        response.statusCode = request.method === "POST" ? 200 : 404;
        response.end(request.method === "POST" ? records.map((record) => JSON.stringify(record)).join("\r\n") : "{}");
      }),
    );
    const progress = vi.fn();
    const creating = (await providerOf(dockerSandbox({ image: "absent:1" }))).create(
      createRequest({ feedback: { progress } }),
    );
    await expect(creating).rejects.toMatchObject({
      retryable: true,
      message: expect.stringContaining("toomanyrequests"),
    });
    expect(progress).toHaveBeenLastCalledWith({ message: "pulling absent:1 (MB)", current: 2, total: 9 });
  });

  describe.skipIf(!hasDocker)("on a real engine", () => {
    test("a create that fails after the engine accepted it, and is retried, leaves one container", async () => {
      let creates = 0;
      await relay((request) => request.includes("/containers/create") && creates++ === 0);
      const [spec, request] = [busybox(), createRequest({ owner: randomUUID() })];
      await expect((await providerOf(spec)).create(request)).rejects.toMatchObject({ retryable: true });
      const { provider } = await open(spec, request);
      expect((await provider.list()).filter(({ owner }) => owner === request.owner)).toHaveLength(1);
    });

    test("an engine that goes away is named as the cause", async () => {
      const engine = await relay();
      const instance = await (await providerOf(busybox())).create(createRequest());
      const running = instance.exec({ argv: ["sh", "-c", "echo; sleep 600"], onStdout: engine.stop });
      expect(await blamed(running, "eval.run")).toMatchObject(lost(/Docker engine stopped or restarted/));
    });

    test("a container that is killed in mid-command fails it at once", async () => {
      const { instance, sandbox } = await open(busybox());
      const running = sandbox.runShell("echo; sleep 600", { onStdout: () => void docker("kill", instance.id) });
      expect(await blamed(running, "eval.run")).toMatchObject(lost(/stopped from outside/));
      expect(await instance.lost).toMatchObject({ code: "sandbox-lost" });
    });

    test("a kill for memory is named", async () => {
      const { sandbox } = await open(debian({ memoryMb: 32 }));
      const { exitCode, stderr } = await sandbox.runCommand("python3", ["-c", "x = b'x' * 2**28"]);
      expect({ exitCode, stderr }).toEqual({
        exitCode: 137,
        stderr: expect.stringContaining("out of memory (memoryMb is 32)"),
      });
      expect((await sandbox.runShell("kill -9 $$")).stderr).toBe("");
      // Shared memory is not freed by a kill, so the kernel goes on to the channel's own processes.
      const filling = sandbox.runShell("while :; do cat /dev/zero >>/dev/shm/full; done");
      expect(await filling.then((result) => result.stderr, String)).toContain("out of memory (memoryMb is 32)");
    });

    test("the agent cannot end the channel, and uploads outside the workspace are its own", async () => {
      const { sandbox, sh } = await open(debian());
      await sandbox.runShell("kill -9 -1");
      await sandbox.writeFiles({ "/tests/run.sh": "" });
      expect(await sh("stat -c %U /tests/run.sh; echo $HOME; pwd")).toBe("node\n/home/node\n/home/sandbox/workspace\n");
    });

    test("an eval's environment is built once by content, and gives user, workdir and limits", async () => {
      const Dockerfile = `FROM ${images.busybox}\nENV FROM_IMAGE=${randomUUID()}\nWORKDIR /app\nCOPY . .\nENTRYPOINT ["false"]\n`;
      const { dir, write } = project({
        Dockerfile,
        ".dockerignore": "*.ts\nsecret\n!secret/shared",
        "secret/key": "",
        "secret/shared": "",
      });
      const environment = { dockerfile: { path: join(dir, "Dockerfile"), context: dir }, network: "none", cpus: 0.5 };
      const identity = async () => (await providerOf(dockerSandbox())).identity(environment);
      const progress = vi.fn();
      const request = { environment, feedback: { progress } };
      const [first, second] = await Promise.all([
        open(dockerSandbox(), request),
        open(dockerSandbox(), { ...request, environment: { ...environment, user: "1234" } }),
      ]);
      expect(progress.mock.calls.filter(([{ message }]) => /Step 1\/|\[1\/\d\]/.test(message))).toHaveLength(1);
      expect(await first.sh("id -u; pwd; ls secret; ls *.ts; ls /sys/class/net; echo ${#FROM_IMAGE}")).toBe(
        "0\n/app\nshared\nlo\n36\n",
      );
      expect(await second.sh("id -u")).toBe("1234\n");
      expect(docker("inspect", "-f", "{{.HostConfig.NanoCpus}}", first.instance.id)).toBe("500000000\n");
      const before = await identity();
      write({ "secret/key": "ignored" });
      expect(await identity()).toEqual(before);
      write({ "secret/shared": "changed" });
      expect(await identity()).not.toEqual(before);
    });

    test("a failed build shows its log, and an unknown user is named", async () => {
      const { dir } = project({ Dockerfile: `FROM ${images.busybox}\nRUN echo it broke; false\n` });
      const building = open(dockerSandbox({ dockerfile: join(dir, "Dockerfile") }));
      await expect(building).rejects.toMatchObject({
        code: "image-build-failed",
        message: expect.stringMatching(/^it broke$/m),
      });
      await expect(open(busybox(), { environment: { user: "ghost" } })).rejects.toThrow("the image has no user ghost");
    });

    test.each([
      ["echo $* >>/installed", "update\ninstall --yes --no-install-recommends ca-certificates curl git\n", []],
      ["echo no network; false", "", [expect.stringMatching(/could not be added.*no network/)]],
    ])("the default image gets the tools that it lacks, where apt-get is `%s`", async (apt, installed, warnings) => {
      const name = `niceeval-test:${randomUUID()}`;
      const Dockerfile = `FROM ${images.busybox}\nRUN echo '${apt}' >/bin/apt-get; chmod +x /bin/apt-get; : >/installed`;
      docker("build", "-q", "-t", name, project({ Dockerfile }).dir);
      onTestFinished(() => void docker("rmi", name));
      const diagnostic = vi.fn();
      const { id, layered = id } = await ensureImage(
        new Docker(),
        { name, isDefault: true },
        { progress() {}, diagnostic },
      );
      expect(docker("run", "--rm", layered, "cat", "/installed")).toBe(installed);
      expect(diagnostic.mock.calls.map(([{ message }]) => message)).toEqual(warnings);
    });

    test("a snapshot is out of date when its base image changes", async () => {
      const [image, key] = [`niceeval-test:${randomUUID()}`, randomUUID()];
      docker("tag", images.busybox, image);
      const { instance, provider } = await open(dockerSandbox({ image }));
      await instance.snapshot(key);
      expect([await provider.snapshots.has(key), await provider.snapshots.list()]).toEqual([
        true,
        expect.arrayContaining([key]),
      ]);
      docker("tag", images.debian, image);
      expect(await provider.snapshots.has(key)).toBe(false);
      await provider.snapshots.remove(key);
      docker("rmi", image);
    });
  });
});

test.skipIf(!hasDocker)("Docker refuses GPUs that its engine lacks", async () => {
  const provider = await providerOf(busybox());
  expect([await provider.unsupported({ gpus: 1 }), await provider.unsupported({ gpus: 0 })]).toEqual([["gpus"], []]);
});
