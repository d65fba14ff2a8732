import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { project } from "../support/project.ts";
import { hasCompose, hasDocker, hasRegistry, images } from "../support/services.ts";
import { sandboxed, suite } from "../support/suites.ts";
import { docker } from "./docker-support.ts";

const WITHOUT_CLI = { PATH: "/nowhere" };

const printing = (script, expected, options, files) =>
  suite(
    { a: `t.check((await t.send(${JSON.stringify(script)})).message, equals(${JSON.stringify(expected)}));` },
    sandboxed({ sandbox: `dockerSandbox(${JSON.stringify(options)})` }),
    files,
  );

describe.skipIf(!hasCompose)("a Dockerfile", () => {
  const Dockerfile = `FROM ${images.busybox} AS first
ARG WORD=default
RUN <<EOF
echo "$WORD" >/a
EOF
FROM ${images.busybox}
RUN --mount=from=first,source=/a,target=/m cp /m /a
COPY <<-"END" /b
\t$literal
\tEND
`;

  test("may have heredocs, mounts, stages and arguments, and is refused where BuildKit is absent", async () => {
    const options = { dockerfile: "Dockerfile", buildArgs: { WORD: "two words" } };
    const { report, run } = printing("cat /a /b", "two words\n$literal\n", options, { Dockerfile });
    const refused = await run("run", { ...WITHOUT_CLI, exit: 2 });
    expect(refused.stderr).toContain("Dockerfile has a heredoc, which only BuildKit reads");
    expect((await report()).verdicts).toEqual({ a: "passed" });
  });

  test("builds without the CLI too, where a shift is no heredoc and the platform is known", async () => {
    const files = {
      Dockerfile: `FROM ${images.busybox}\nARG TARGETOS\nRUN echo $((1 << 2)) $TARGETOS >/a # ${randomUUID()}\n`,
    };
    const { report } = printing("cat /a", "4 linux\n", { dockerfile: "Dockerfile" }, files);
    expect((await report("run", WITHOUT_CLI)).verdicts).toEqual({ a: "passed" });
  });

  test.each([[{}], [WITHOUT_CLI]])("that fails shows its step and output under `check`, with %j", async (env) => {
    const { run } = suite(
      { a: ["", 'environment: { dockerfile: { path: "env/Dockerfile", context: "env" } }'] },
      undefined,
      {
        "env/Dockerfile": `FROM ${images.busybox}\nRUN seq 100; echo it $((6 * 7)) broke; false\n`,
      },
    );
    expect((await run("check", env)).output).toMatch(
      /cannot build env\/Dockerfile:\n.*RUN seq 100[^]*\n +it 42 broke\n/,
    );
  });

  test("is built for the platform that is named, and the results are no part of its context", async () => {
    const native = `linux/${docker("version", "--format", "{{.Server.Arch}}")}`;
    const files = {
      Dockerfile: `FROM scratch\nCOPY --from=${images.busybox} / /\nARG TARGETPLATFORM\nRUN echo $TARGETPLATFORM >/p`,
    };
    const { report, run } = printing("cat /p", `${native}\n`, { dockerfile: "Dockerfile", platform: native }, files);
    expect((await report()).verdicts).toEqual({ a: "passed" });
    expect((await run("run --dry")).stdout).toMatch(/^reuse/);
  });
});

test.skipIf(!hasDocker)("the engine is found through Docker's contexts, and DOCKER_HOST wins", async () => {
  const { report, run, dir } = printing("echo hi", "hi\n", { image: images.busybox });
  const env = { DOCKER_CONFIG: join(dir, ".docker"), DOCKER_HOST: undefined };
  const context = (...args) =>
    execFileSync("docker", ["context", ...args], { env: { ...env, PATH: process.env.PATH }, stdio: "pipe" });
  context(
    "create",
    "real",
    "--docker",
    `host=${docker("context", "inspect", "--format", "{{.Endpoints.docker.Host}}")}`,
  );
  context("create", "gone", "--docker", `host=unix://${dir}/gone.sock`);
  context("use", "gone");
  expect((await run("run", { ...env, exit: 2 })).stderr).toMatch(
    /gone\.sock \(ENOENT\)[^]*another context than "gone"/,
  );
  expect((await run("run", { ...env, DOCKER_CONTEXT: "typo", exit: 2 })).stderr).toContain(
    'there is no Docker context "typo"',
  );
  expect((await report("run", { ...env, DOCKER_CONTEXT: "real" })).verdicts).toEqual({ a: "passed" });
  expect((await run("run --force", { ...env, DOCKER_HOST: `unix://${dir}/other.sock`, exit: 2 })).stderr).toContain(
    "other.sock",
  );
});

describe.skipIf(!hasRegistry)("a private registry", () => {
  const PASSWORD = "made-up-password";

  async function listening(server) {
    await once(server.listen(0, "127.0.0.1"), "listening");
    return `127.0.0.1:${server.address().port}`;
  }

  /** The real one, with an image that the engine does not have, and a Docker config that is logged in. */
  async function registry() {
    const free = createServer();
    const host = await listening(free);
    free.close();
    const hash = execFileSync("perl", ["-e", `print crypt("${PASSWORD}", q($2y$04$${"a".repeat(21)}e))`], {
      encoding: "utf8",
    });
    const { dir, write } = project({ htpasswd: `team:${hash}\n` });
    const settings = { version: "0.1", storage: { filesystem: { rootdirectory: dir } }, http: { addr: host } };
    write({
      "registry.yaml": JSON.stringify({ ...settings, auth: { htpasswd: { realm: "test", path: `${dir}/htpasswd` } } }),
    });
    const child = spawn("docker-registry", ["serve", `${dir}/registry.yaml`], { stdio: "ignore" });
    onTestFinished(() => void child.kill());
    await vi.waitFor(() => fetch(`http://${host}/v2/`), { timeout: 30_000 });
    const config = ["--config", join(dir, "docker")];
    execFileSync("docker", [...config, "login", "-u", "team", "--password-stdin", host], {
      input: PASSWORD,
      stdio: "pipe",
    });
    const image = `${host}/private:1`;
    docker("tag", images.busybox, image);
    docker(...config, "push", image);
    const forget = () => void docker("rmi", "--force", image);
    forget();
    onTestFinished(forget);
    return { host, image, forget, env: { DOCKER_CONFIG: config[1] } };
  }

  test("is pulled from and built on after `docker login`, whose password goes nowhere else", async () => {
    const { host, image, forget, env } = await registry();
    const verdict = async (options, more, files) => {
      const [result] = (await printing("echo hi", "hi\n", options, files).report("run", more)).results;
      forget();
      return result.error?.message ?? result.verdict;
    };
    expect(await verdict({ image, platform: "linux/s390x" }, { ...env, exit: 3 })).toMatch(/platform|not linux\/s390x/);
    expect(await verdict({ image }, { exit: 3 })).toContain("no basic auth credentials");
    expect(await verdict({ image }, env)).toBe("passed");
    const built = () => ({ Dockerfile: `FROM ${image}\nENV A=${randomUUID()}` });
    expect(await verdict({ dockerfile: "Dockerfile" }, env, built())).toBe("passed");
    expect(await verdict({ dockerfile: "Dockerfile" }, { ...env, ...WITHOUT_CLI }, built())).toBe("passed");

    const helper = project({
      "config.json": JSON.stringify({ credHelpers: { [host]: "made-up" } }),
      "docker-credential-made-up": `#!/bin/sh\nread -r server; [ "$server" = ${host} ] && echo '{"Username":"team","Secret":"${PASSWORD}"}'`,
    });
    chmodSync(join(helper.dir, "docker-credential-made-up"), 0o755);
    expect(await verdict({ image }, { DOCKER_CONFIG: helper.dir, PATH: helper.dir })).toBe("passed");

    const sent = [];
    const stranger = createServer(({ headers }, response) => {
      sent.push(headers.authorization);
      response.writeHead(401, { "www-authenticate": 'Basic realm="x"' }).end();
    });
    onTestFinished(() => stranger.close().closeAllConnections());
    const foreign = `${await listening(stranger)}/a:1`;
    expect(await verdict({ image: foreign }, { ...env, exit: 3 })).not.toBe("passed");
    expect(
      await verdict({ dockerfile: "Dockerfile" }, { ...env, exit: 3 }, { Dockerfile: `FROM ${foreign}` }),
    ).toContain("cannot build");
    expect(new Set(sent)).toEqual(new Set([undefined]));
  });
});
