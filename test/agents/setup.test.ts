import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { hasDocker, images } from "../support/services.ts";

const FRAMES = `{"type":"thread.started","thread_id":"t1"}
{"type":"item.completed","item":{"id":"a","type":"agent_message","text":"Hello."}}
{"type":"turn.completed","usage":{"input_tokens":10,"output_tokens":2}}`;

/** Leaves its prompt and its settings in the workspace. */
const fakeCodex = (version, ending = "") => `#!/bin/sh
[ "$1" = --version ] && { echo codex-cli ${version}; exit; }
cat > prompt.txt; cp "$HOME/.codex/config.toml" settings.toml
${ending}
echo '${FRAMES}'
`;

/** Fake programs come first on the PATH, so no real CLI or registry is reached. */
function suite(options, { programs = { codex: fakeCodex("9.9.9") }, body = 'await t.send("Hi");', files } = {}) {
  const tools = project(Object.fromEntries(Object.entries(programs).map(([name, text]) => [`bin/${name}`, text])));
  for (const name of Object.keys(programs)) chmodSync(join(tools.dir, "bin", name), 0o755);
  const made = project({
    "evals/hi.eval.ts": `import { defineEval } from "niceeval";
      export default defineEval({ async test(t) { ${body} t.succeeded(); } });`,
    "experiments/cli.ts": `import { codexAgent } from "niceeval/adapter";
      import { localSandbox } from "niceeval/sandbox";
      export default { agent: codexAgent(${JSON.stringify(options)}), sandbox: localSandbox({ isolation: "none" }) };`,
    ...files,
  });
  const env = { PATH: `${tools.dir}/bin:/usr/bin:/bin`, HOME: tools.dir, CODEX_BASE_URL: "http://127.0.0.1:1" };
  const stored = (name) => made.json(made.find(`.niceeval/**/${name}.json`)[0]);
  return { ...made, env, stored, written: (path) => stored("diff")[0].changes[path].after };
}

const apiKey = "made-up-key";

test.each([
  [{}, /codex has no API key.*CODEX_API_KEY/s],
  [{ apiKey, baseURL: "x" }, /has no option "baseURL"/],
  [{ apiKey, baseUrl: "localhost:8080" }, /not an HTTP URL/],
  [{ apiKey, skills: ["review"] }, /skills must be a list such as/],
  [{ apiKey, skills: [{ kind: "local", path: "nowhere" }] }, /no skill at nowhere/],
  [{ apiKey, configFile: "nowhere.toml" }, /cannot read nowhere\.toml/],
  [{ apiKey, configFile: "model.toml" }, /model\.toml may not set model/],
])("%j is refused before any attempt", async (options, message) => {
  const { run, env, find } = suite(options, { files: { "model.toml": 'model = "other"' } });
  const { output } = await run("run cli", { ...env, exit: 2 });
  expect([output, find(".niceeval/**/result.json")]).toEqual([expect.stringMatching(message), []]);
});

test("the CLI on the PATH is used, with the prompt on stdin and the user's settings over ours", async () => {
  const prompt = `--help $(touch x) 'é' ${"x".repeat(200_000)}`;
  const { report, env, stored, written } = suite(
    { apiKey, configFile: "codex.toml" },
    { body: `await t.send(${JSON.stringify(prompt)});`, files: { "codex.toml": "[features]\napps = true\n" } },
  );
  const { results } = await report("run cli", env);
  expect(results).toMatchObject([{ verdict: "passed" }]);
  expect(written("prompt.txt")).toBe(prompt);
  expect(written("settings.toml")).toMatch(/apps = true\nunbounded_connection_retries = false/);
  expect(stored("agent-setup")).toMatchObject({
    cli: { version: "9.9.9" },
    nativeConfigFile: { path: "codex.toml" },
  });
});

test.each([
  ["a missing CLI", {}],
  ["a pinned version, over the sandbox's own,", { codex: fakeCodex("9.9.9") }],
])("%s is installed once for all attempts, and never sees the key", async (_name, programs) => {
  const log = project({ "codex.sh": fakeCodex("1.0.0") });
  const npm = `#!/bin/sh\necho "$* $CODEX_API_KEY" >> ${log.dir}/installs; mkdir -p "$4/bin"; install ${log.dir}/codex.sh "$4/bin/codex"`;
  const { report, env, stored } = suite({ version: "1.0.0" }, { programs: { npm, ...programs } });
  const { results } = await report("run cli --runs 3", { ...env, CODEX_API_KEY: apiKey });
  expect(results.map(({ verdict }) => verdict)).toEqual(["passed", "passed", "passed"]);
  expect(stored("agent-setup").cli.version).toBe("1.0.0");
  expect(log.read("installs")).toMatch(/^install --global .* @openai\/codex@1\.0\.0 \n$/);
});

test.each([
  [
    "that never starts is not graded",
    "echo bad settings >&2; exit 1",
    { verdict: "errored", error: { code: "agent-did-not-start", blame: "infrastructure" } },
  ],
  [
    "that stops half way has failed, though it exits 0",
    `echo '{"type":"turn.started"}'; exit 0`,
    { verdict: "failed" },
  ],
])("a CLI %s", async (_name, ending, expected) => {
  const { report, env } = suite({ apiKey }, { programs: { codex: fakeCodex("1.0.0", ending) } });
  expect((await report("run cli", { ...env, exit: expected.error ? 3 : 1 })).results).toMatchObject([expected]);
});

test("skills come from a repository at its ref, and an edit of a local one runs the attempt again", async () => {
  const repo = project({ "skills/a/SKILL.md": "A", "skills/b/SKILL.md": "B" });
  const script = "git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm skills; git tag v1";
  execFileSync("sh", ["-ec", script], { cwd: repo.dir });
  const skills = [
    { kind: "repo", source: repo.dir, ref: "v1", skills: ["b"] },
    { kind: "local", path: "tidy.md" },
  ];
  const codex = fakeCodex("1.0.0", "cat .agents/skills/*/SKILL.md > seen.txt");
  const { report, env, written, write, find } = suite(
    { apiKey, skills },
    { programs: { codex }, files: { "tidy.md": "T" } },
  );
  await report("run cli", env);
  expect(written("seen.txt")).toBe("BT");
  await report("run cli", env);
  expect(find(".niceeval/**/diff.json")).toHaveLength(1);
  write({ "tidy.md": "U" });
  await report("run cli", env);
  expect(find(".niceeval/**/diff.json")).toHaveLength(2);
});

test("a repository is fetched once for all attempts, and its token reaches neither the sandbox nor the results", async () => {
  const token = "made-up-token-0123456789";
  const repo = project({ "SKILL.md": "A" });
  const script = "git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm skills";
  execFileSync("sh", ["-ec", script], { cwd: repo.dir });
  // It fetches from the folder, whatever address it is given.
  const git = `#!/bin/sh\n[ $1 = fetch ] || exec /usr/bin/git "$@"\necho >>${repo.dir}/fetches; exec /usr/bin/git fetch -q ${repo.dir}`;
  const codex = fakeCodex("1.0.0", "{ cat .agents/skills/tidy/*; rev __niceeval__/agent-setup.json; } > seen.txt");
  const skills = [{ kind: "repo", source: `https://user:${token}@git.invalid/tidy.git` }];
  const { report, env, written, stored } = suite({ apiKey, skills }, { programs: { codex, git } });
  const { results } = await report("run cli --runs 3", env);
  expect([results.map(({ verdict }) => verdict), repo.read("fetches")]).toEqual([["passed", "passed", "passed"], "\n"]);
  expect(stored("agent-setup").skills).toMatchObject([{ source: "https://git.invalid/tidy.git", skills: ["tidy"] }]);
  // Reversed, since redaction would hide a token that the agent had seen.
  expect(written("seen.txt")).toMatch(/^A[^@]*dilavni\.tig\/\/:sptth/);
});

test.skipIf(!hasDocker)("a sandbox from which no trace can come says so", async () => {
  const experiment = `import { codexAgent } from "niceeval/adapter";
    import { dockerSandbox } from "niceeval/sandbox";
    const install = ${JSON.stringify(`cat >/bin/codex; chmod +x /bin/codex`)};
    const sandbox = dockerSandbox({ image: "${images.busybox}", network: "none" })
      .prepare(async (box) => void (await box.runShell(install, { root: true, stdin: ${JSON.stringify(fakeCodex("1.0.0"))} })));
    export default { agent: codexAgent({ apiKey: "${apiKey}" }), sandbox };`;
  const { report, env } = suite({}, { files: { "experiments/cli.ts": experiment } });
  const { results, output } = await report("run cli", env);
  expect(results, output).toMatchObject([{ verdict: "passed", diagnostics: [{ code: "trace-unavailable" }] }]);
  expect(output).toContain("there will be no trace");
});
