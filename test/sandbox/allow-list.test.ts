import { execFileSync } from "node:child_process";
import { createServer } from "node:https";
import { describe, expect, test } from "vitest";
import { dockerSandbox } from "../../src/entries/sandbox.ts";
import { addressIfAllowed } from "../../src/sandbox/providers/docker/proxy-program.ts";
import { hasCompose, hasDocker, images } from "../support/services.ts";
import { sandboxed, suite } from "../support/suites.ts";
import { redis, serveContainers } from "./docker-support.ts";
import { debian, open } from "./support.ts";

const HOST = "host.docker.internal";

test.each([
  [[["localhost"]], "localhost", 1, true],
  [[["LocalHost.:443"]], "localhost", 443, true],
  [[["localhost:443"]], "localhost", 80, false],
  [[["127.0.0.0/8"]], "127.1.2.3", 80, true],
  [[["127.0.0.0/24"]], "127.0.1.1", 80, false],
  [[["*.a.test"]], "evila.test", 80, false],
  [[["*"]], "localhost", 80, false],
  [[["*"]], "::ffff:127.0.0.1", 80, false],
  [[["*"], ["localhost"]], "localhost", 80, false],
  [[["localhost"], ["*"]], "localhost", 80, true],
  [[["localhost"], ["other.test"]], "localhost", 80, false],
  [[[]], "localhost", 80, false],
])("the lists %j allow %s:%d: %s", async (lists, host, port, expected) => {
  expect((await addressIfAllowed(lists, host, port)) !== undefined).toBe(expected);
});

test.each([["https://a.test"], ["a.test/path"], ["a.*.test"], ["10.0.0.0/33"], [""]])("%j is no host", (host) => {
  expect(() => dockerSandbox({ network: { allow: [host] } })).toThrow("without a scheme or path");
});

test("another provider refuses an allow-list", async () => {
  const { stderr } = await suite({ a: ["", 'environment: { network: { allow: ["a.test"] } }'] }, sandboxed()).run(
    "run",
    { exit: 2 },
  );
  expect(stderr).toContain("needs network.allow, which the local sandbox lacks");
});

test.skipIf(!hasDocker)("root reaches the listed hosts, with or without proxy settings, and nothing else", async () => {
  const pem = execFileSync("openssl", "req -x509 -newkey ed25519 -nodes -keyout - -subj /CN=test".split(" "), {
    stdio: "pipe",
  });
  const [plain, secure, other] = await Promise.all([
    serveContainers(),
    serveContainers((listener) => createServer({ key: pem, cert: pem }, listener)),
    serveContainers(),
  ]);
  const refused = [];
  const network = { allow: [`${HOST}:${plain.port}`, `${HOST}:${secure.port}`] };
  const { sandbox, instance } = await open(debian({ network }), {
    onRefused: (host, port) => refused.push(`${host}:${port}`),
  });
  const output = async (...argv) => {
    const { stdout, stderr } = await sandbox.runCommand(argv[0], argv.slice(1), {
      root: true,
      env: { NODE_TLS_REJECT_UNAUTHORIZED: "0" },
    });
    return stdout.trim() || stderr.trim().split("\n").at(-1);
  };
  const proxied = (url) =>
    output(
      "python3",
      "-c",
      `import ssl, urllib.request as r; print(r.urlopen("${url}", context=ssl._create_unverified_context()).read().decode())`,
    );
  const direct = (url) =>
    output(
      "node",
      "-e",
      `fetch("${url}", { signal: AbortSignal.timeout(3000) }).then((r) => r.text(), () => "failed").then(console.log)`,
    );

  expect([await proxied(`http://${HOST}:${plain.port}`), await direct(`http://${HOST}:${plain.port}`)]).toEqual([
    "served 1",
    "served 2",
  ]);
  expect([await proxied(`https://${HOST}:${secure.port}`), await direct(`https://${HOST}:${secure.port}`)]).toEqual([
    "served 1",
    "served 2",
  ]);
  expect(await proxied(`http://${HOST}:${other.port}`)).toContain("403");
  expect(await proxied("https://a.test")).toContain("403");
  expect([await direct("https://b.test"), await direct("http://c.test")]).toEqual([
    "failed",
    "c.test is not in this sandbox's allow-list",
  ]);
  expect(await direct(`http://${other.address}:${other.port}`)).toBe("failed");
  expect(await output("python3", "-c", "import socket as s; s.socket(s.AF_PACKET, s.SOCK_RAW)")).toContain(
    "not permitted",
  );
  expect([refused, other.requests]).toEqual([[`${HOST}:${other.port}`, "a.test:443", "b.test:443", "c.test:80"], []]);

  await instance.allowOnly([]);
  expect(await proxied(`http://${HOST}:${plain.port}`)).toContain("403");
});

describe.skipIf(!hasCompose)("with side services", () => {
  test("the list holds for them too, `prepare` is outside it, and refusals are stored", async () => {
    const { port, requests } = await serveContainers();
    const get = (path) => `wget -qO- http://${HOST}:${port}/${path}`;
    const { report } = suite(
      {
        a: `t.check((await t.send("redis-cli -h db ping; ${get("main")}")).message, equals("PONG\\n"));
          t.check((await t.sandbox.service("db").runShell("${get("db")}")).stderr, includes("403"));`,
      },
      sandboxed({
        sandbox: `dockerSandbox({ image: "${images.redis}", compose: "c.yaml", network: { allow: ["a.test"] } })
          .prepare((box) => box.runShell("${get("prepare")}"))`,
      }),
      { "c.yaml": `services:\n${redis()}` },
    );
    const { results } = await report();
    expect(results).toMatchObject([{ verdict: "passed", refusedRequests: [{ host: HOST, port, count: 2 }] }]);
    expect(requests).toEqual(["/prepare"]);
  });
});
