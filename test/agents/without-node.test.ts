import { createReadStream, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { once } from "node:events";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import releases from "../../src/agents/coding/releases.json" with { type: "json" };
import { gateway } from "../sandbox/docker-support.ts";
import { agentsPrefix, hasAgentClis, model } from "../support/agents.ts";
import { codingAgents } from "../support/coding-agents.ts";
import { project } from "../support/project.ts";
import { hasDocker, images } from "../support/services.ts";

const DOCKERFILES = {
  glibc: `FROM ${images.debian}\nRUN rm -r /usr/local/bin/* /usr/local/lib/node_modules /etc/ssl/certs`,
  musl: `FROM ${images.musl}`,
};

/** An npm registry with the makers' own packages, as `.ci/agents.sh` fetched them. */
async function registry() {
  const [folder, downloads] = [join(agentsPrefix, "packages"), []];
  const server = createServer(({ url, headers }, response) => {
    const name = decodeURIComponent(url.slice(1));
    if (name.endsWith(".tgz")) return void (downloads.push(name), createReadStream(join(folder, name)).pipe(response));
    const start = `${name.replace("@", "").replace("/", "-")}-`;
    const versions = readdirSync(folder)
      .filter((file) => file.startsWith(start) && /^\d/.test(file.slice(start.length)))
      .map((file) => ({
        name,
        version: file.slice(start.length, -4),
        dist: { tarball: `http://${headers.host}/${file}` },
      }));
    response.end(JSON.stringify({ name, versions: Object.fromEntries(versions.map((each) => [each.version, each])) }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, downloads };
}

// Each takes hundreds of megabytes, so each CLI is tried once. Set ALL_IMAGES=1 for both C libraries.
const CASES = [
  ["claude-code", "musl"],
  ["codex", "glibc"],
  ["opencode", "glibc"],
  ...(process.env.ALL_IMAGES
    ? [
        ["claude-code", "glibc"],
        ["codex", "musl"],
        ["opencode", "musl"],
      ]
    : []),
];

describe.skipIf(!hasDocker || !hasAgentClis())("in an image without Node, behind an allow-list", () => {
  test.each(CASES)(
    "%s is installed on %s, once, and leaves the task's tools alone",
    { timeout: 300_000 },
    async (name, libc) => {
      const cli = codingAgents[name];
      const isAfterCall = ({ body }) => JSON.stringify(body).includes("made-42");
      const script = (request) =>
        isAfterCall(request) || !request.body.tools?.length
          ? { text: "Done." }
          : cli.shell("echo made-$((6 * 7)) | tee out; command -v node >>out; ls /usr/lib/libstdc++.so.6 >>out; true");
      const [server, npm] = await Promise.all([model(script, { host: gateway() }), registry()]);
      const host = `host.docker.internal:${server.port}`;
      const options = { apiKey: "made-up-key-for-tests", baseUrl: `http://${host}${cli.path}`, tracing: false };
      const { report, dir, json, find } = project({
        "env/Dockerfile": `${DOCKERFILES[libc]}\nWORKDIR /app`,
        "evals/e.eval.ts": `import { equals } from "niceeval/expect";
        export default { environment: { dockerfile: { path: "env/Dockerfile", context: "env" } }, async test(t) {
          (await t.send("Go.")).succeeded(); t.check(t.sandbox.file("out"), equals("made-42\\n")); } };`,
        "experiments/x.ts": `import { ${cli.factory} } from "niceeval/adapter"; import { dockerSandbox } from "niceeval/sandbox";
        export default { agent: ${cli.factory}(${JSON.stringify(options)}), model: "${cli.model}", runs: 2,
          sandbox: dockerSandbox({ network: { allow: ["${host}"] } }) };`,
      });
      const { results, output } = await report("run", { HOME: dir, npm_config_registry: npm.url });
      expect(
        results.map(({ verdict }) => verdict),
        output,
      ).toEqual(["passed", "passed"]);
      expect(npm.downloads).toHaveLength(1);
      const { cli: installed } = json(find(".niceeval/**/agent-setup.json")[0]);
      expect(installed.version).toBe(releases[installed.command].version);
    },
  );
});
