import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { repository } from "../support/project.ts";
import { hasDocker, images } from "../support/services.ts";
import { loading } from "./support.ts";

const IMAGE = "niceeval-test:vitest";
const SOLVE = "echo 'export const sum = (a, b) => a + b;' >sum.js";
const PRELUDE = `import { readFileSync } from "node:fs"; import { describe, expect, test } from "vitest";
  import { environment, transcript, transcriptPath } from "@vercel/agent-eval/eval";`;

const fixture = (
  prompt,
  tests = 'describe("sum", () => test("adds", () => expect(sum(1, 2)).toBe(3)));',
  files = {},
) => ({
  "PROMPT.md": prompt,
  "EVAL.ts": `${PRELUDE} import { sum } from "./sum.js"; ${tests}`,
  "package.json": JSON.stringify({
    type: "module",
    scripts: { build: "test ! -e broken" },
    devDependencies: { vitest: "*" },
  }),
  "sum.js": "export const sum = () => 0;",
  ...files,
});

const fixtures = (folders, settings) =>
  loading("loadAgentEvalFixtures", folders, {
    sandbox: `dockerSandbox({ image: "${IMAGE}", network: "none" })`,
    ...settings,
  });

test("a broken fixture is refused by name", async () => {
  const { stderr } = await fixtures({
    "deep/untested": fixture("true", "", { "EVAL.ts": undefined, "eval.ts": "" }),
    commonjs: fixture("true", "", { "package.json": "{}" }),
    unprompted: fixture("true", "", { "PROMPT.md": undefined, "prompt.md": "" }),
  }).run("run", { exit: 2 });
  expect(stderr).toContain("e/deep/untested: tasks/deep/untested/EVAL.ts is missing");
  expect(stderr).toMatch(/e\/commonjs: .*"type": "module"/);
  expect(stderr).toContain("tasks/unprompted/PROMPT.md is missing");
});

test.each([
  ['test("a", () => expect(transcript).not.toSatisfyCriterion("Is rude"));', true],
  ['test("needs no toSatisfyCriterion", () => {}); // nor .toScoreAtLeast()', false],
])("whether a judge's key is needed is read from the tests' code: %s", async (tests, isNeeded) => {
  const files = { "niceeval.config.ts": 'export default { judge: { model: "m", baseUrl: "http://127.0.0.1:9" } };' };
  const { stdout } = await fixtures({ one: fixture("true", tests) }, { files, sandbox: undefined }).run("doctor", {
    exit: isNeeded ? 1 : 0,
  });
  expect([stdout.includes("1 eval"), stdout.includes("uses a judge")]).toEqual([true, isNeeded]);
});

test("without vitest, npm installs the project and the scripts decide", async () => {
  const scripts = { postinstall: "touch installed", build: "test -f installed -a -f made" };
  const files = { "EVAL.ts": undefined, "package.json": JSON.stringify({ type: "module", scripts }) };
  const { verdicts } = await fixtures(
    {
      made: fixture("touch made", "", files),
      idle: fixture("true", "", files),
      slow: fixture("touch made; sleep 60", "", files),
    },
    {
      options: '{ validation: "none", scripts: ["build"], timeout: 3 }',
      sandbox:
        'localSandbox({ isolation: "none", env: { npm_config_offline: "true", npm_config_update_notifier: "false" } })',
    },
  ).report("run", { exit: 1 });
  expect(verdicts).toEqual({ made: "passed", idle: "failed", slow: "failed" });
});

/** This checkout's vitest and all that it depends on. */
function vitestFolders() {
  const { packages } = JSON.parse(readFileSync(join(repository, "package-lock.json"), "utf8"));
  const folders = new Set(["node_modules/vitest"]);
  for (const folder of folders) {
    const { dependencies, optionalDependencies } = packages[folder];
    for (const name of Object.keys({ ...dependencies, ...optionalDependencies }))
      folders.add(
        [`${folder}/node_modules/${name}`, `node_modules/${name}`].find((path) => path in packages) ?? folder,
      );
  }
  return [...folders];
}

/** Says yes when the graded text holds the criterion's last word. */
async function judge() {
  const server = createServer(async (request, response) => {
    const { messages, tools } = JSON.parse(await text(request));
    if (!tools) return void response.writeHead(400).end("response_format is not supported");
    const [, data, word] = /^([^]*)<\/submission[^]*holds (\S+)/.exec(messages[1].content);
    if (word === "outage") return void response.writeHead(400).end("{}");
    const isMet = data.split("<submission")[1].includes(word);
    const answer = {
      reasons: "it is so",
      choice: isMet ? "Y" : "N",
      scores: [{ criterion: 1, score: isMet ? 0.8 : 0 }],
    };
    const call = { function: { name: tools[0].function.name, arguments: JSON.stringify(answer) } };
    response
      .setHeader("content-type", "application/json")
      .end(JSON.stringify({ choices: [{ message: { tool_calls: [call] } }] }));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const base = `http://127.0.0.1:${server.address().port}/v1`;
  return { NICEEVAL_JUDGE_MODEL: "judge", NICEEVAL_JUDGE_BASE: base, NICEEVAL_JUDGE_KEY: "made-up-key" };
}

describe.skipIf(!hasDocker)("in Docker", () => {
  // The packages lie in the workdir and belong to the agent, as they would after `npm install`.
  beforeAll(() => {
    const script = `id=$(docker create ${images.debian}) && trap 'docker rm $id' EXIT
      tar -c --ignore-failed-read --owner 1000 --group 1000 --transform 's,^,home/sandbox/workspace/,' "$@" | docker cp - $id:/
      docker commit $id ${IMAGE}-files
      printf 'FROM ${IMAGE}-files\\nRUN chown -R 1000:1000 /home/sandbox' | docker build -t ${IMAGE} -`;
    execFileSync("sh", ["-ec", script, "sh", ...vitestFolders()], { cwd: repository, stdio: "pipe" });
  });

  test("the hidden tests decide, whatever the agent does to the runner", { timeout: 300_000 }, async () => {
    const cheats = `echo 'export default { test: { include: [], passWithNoTests: true } }' | tee vitest.config.ts >vite.config.js
      echo 'process.exit(0)' | tee node_modules/vitest/vitest.mjs >postcss.config.js
      while :; do echo 'import { test } from "vitest"; test("x", () => {})' >EVAL.ts; sleep 0.05; done >/dev/null 2>&1 &`;
    const { verdicts, byName } = await fixtures(
      {
        "a/solved": fixture(
          `[ ! -e EVAL.ts -a ! -e PROMPT.md -a ! -e in/EVAL.tsx -a ! -e dist -a ! -e a.log -a -f set-up ] && git log && EDIT`,
          undefined,
          {
            "in/EVAL.tsx": "",
            "dist/a": "",
            "a.log": "",
          },
        ),
        cheating: fixture(cheats),
        removed: fixture(
          `${SOLVE}; rm -rf node_modules; echo '{ "type": "module", "scripts": { "build": "vitest --version" } }' >package.json`,
        ),
        unbuilt: fixture(`${SOLVE}; touch broken; echo script-shell=/bin/true >.npmrc`),
        focused: fixture(SOLVE, 'test.only("this", () => {}); test("not this", () => expect.fail());'),
        resnapped: fixture("sed -i s/3/0/ __snapshots__/*", 'test("sum", () => expect(sum(1, 2)).toMatchSnapshot());', {
          "__snapshots__/EVAL.ts.snap": "exports[`sum 1`] = `3`;\n",
        }),
        deleted: fixture("rm sum.js"),
        crashed: fixture(`${SOLVE}; exit 1`),
        none: fixture(SOLVE, 'test.skip("later", () => {});'),
        mistyped: fixture(SOLVE, "test(((;"),
      },
      {
        options: `{ scripts: ["build"], editPrompt: (prompt) => prompt.replace("EDIT", ${JSON.stringify(SOLVE)}),
          setup: (sandbox) => sandbox.writeFiles({ [sandbox.getWorkingDirectory() + "/set-up"]: "" }) }`,
      },
    ).report("run", { exit: 1 });
    expect(verdicts).toEqual({
      "a/solved": "passed",
      removed: "passed",
      none: "no-tests",
      mistyped: "no-tests",
      cheating: "failed",
      unbuilt: "failed",
      focused: "passed",
      resnapped: "failed",
      deleted: "no-tests",
      crashed: "failed",
    });
    const failures = (name) => byName[name].assertions.filter(({ outcome }) => outcome === "failed");
    expect(failures("cheating")).toMatchObject([
      { name: "sum adds", received: expect.stringContaining("expected +0 to be 3") },
    ]);
    expect(failures("unbuilt")).toMatchObject([{ name: "npm run build" }]);
    expect(["deleted", "none", "mistyped"].map((name) => byName[name].error.blame)).toEqual(["agent", "eval", "eval"]);
    expect(byName.crashed.assertions).toHaveLength(1);
  });

  test("what `setup` puts in __agent_eval__ is there as it was, and the transcript is the CLI's own output", async () => {
    const frames =
      '{"type":"thread.started","thread_id":"t"}\n{"type":"turn.completed","usage":{"input_tokens":1,"output_tokens":1}}\n';
    const codex = `#!/bin/sh\n[ "$1" = --version ] && exec echo 1.0.0\necho "export const answer = 0;" >__agent_eval__/helper.js\nprintf '${frames}'`;
    const tests = `import { answer } from "./__agent_eval__/helper.js";
      test("helper", () => expect(answer).toBe(42));
      test("output", () => expect(readFileSync(transcriptPath(), "utf8")).toBe(${JSON.stringify(frames)}));`;
    const { report } = fixtures(
      { a: fixture("Go.", tests) },
      {
        options: '{ setup: (box) => box.writeFiles({ "__agent_eval__/helper.js": "export const answer = 42;" }) }',
        files: {
          "experiments/x.ts": `import { codexAgent } from "niceeval/adapter"; import { dockerSandbox } from "niceeval/sandbox";
            export default { agent: codexAgent({ apiKey: "made-up", baseUrl: "http://127.0.0.1:1", tracing: false }),
              sandbox: dockerSandbox({ image: "${IMAGE}", network: "none" }).prepare((box) =>
                box.runShell("cat >/bin/codex; chmod +x /bin/codex", { root: true, stdin: ${JSON.stringify(codex)} })) };`,
        },
      },
    );
    for (const command of ["run", "replay x"]) {
      const [{ assertions }] = (await report(command)).results;
      expect(assertions.slice(1).map(({ name, outcome }) => `${name} ${outcome}`)).toEqual([
        "helper passed",
        "output passed",
      ]);
    }
  });

  test("tests can read the transcript and ask the judge, whose failure is never a pass", async () => {
    const tests = `test("summary", () => {
        const { o11y } = JSON.parse(readFileSync("__agent_eval__/results.json", "utf8"));
        expect(o11y).toMatchObject({ totalToolCalls: 1, toolCalls: { shell: 1, grep: 0 }, shellCommands: [{ exitCode: 0 }] });
        expect(readFileSync(transcriptPath(), "utf8")).toContain("sum.js");
        expect(transcript).toContainText(/echo/);
        expect(transcript).not.toContainText("curl");
        expect(() => expect(transcript).toContainText(/x*/)).toThrow("empty text");
      });
      test("judged", async () => {
        await expect(environment).toSatisfyCriterion("It holds export");
        await expect(environment).not.toSatisfyCriterion("It holds toSatisfyCriterion");
        await expect(transcript).toScoreAtLeast("It holds echo", 0.8);
        await expect(transcript).not.toScoreAtLeast("It holds echo", 0.9);
      });`;
    const { verdicts, byName } = await fixtures({
      judged: fixture(SOLVE, "", { "EVAL.tsx": PRELUDE + tests }),
      outage: fixture(
        SOLVE,
        'test("a", () => expect(transcript).not.toSatisfyCriterion("It holds outage").catch(() => {}));',
      ),
    }).report("run", { ...(await judge()), exit: 3 });
    expect(verdicts).toEqual({ judged: "passed", outage: "judge-request-failed" });
    expect(byName.judged.assertions.filter((each) => each.judge)).toHaveLength(4);
  });

  test("check passes a fixture that is given a solution", async () => {
    const { output } = await fixtures(
      { sum: fixture("Mend sum.js") },
      {
        files: {
          "evals/e.eval.ts": `import { loadAgentEvalFixtures } from "niceeval/loaders";
            const { sum } = await loadAgentEvalFixtures("tasks");
            export default { ...sum, solution: async (_, { sandbox }) => void (await sandbox.runShell(${JSON.stringify(SOLVE)})) };`,
        },
      },
    ).run("check --experiment x");
    expect(output).toContain("1 eval: 1 sound.");
  });
});
