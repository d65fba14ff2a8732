import { describe, expect, test } from "vitest";
import { project } from "../support/project.ts";
import { hasDocker, images } from "../support/services.ts";
import { dockerfile, loading, rewarding, task, under } from "./support.ts";

const harbor = (tasks, settings) => loading("loadHarborTasks", tasks, settings);
const writing = (name, content) => `#!/bin/sh\nprintf '%s' '${content}' >/logs/verifier/${name}\n`;
const scores = ({ assertions }) =>
  assertions.map(({ name, score, groupPath = [] }) => `${[...groupPath, name].join(" ")} ${score}`);

const UNSUPPORTED = {
  hosts: [
    { "task.toml": '[environment]\nnetwork_mode = "allowlist"\nallowed_hosts = ["https://a.test"]' },
    "environment.allowed_hosts",
  ],
  service: [{ "task.toml": '[[verifier.collect]]\ncommand = "true"\nservice = "db"' }, 'no side service "db"'],
  windows: [{ "task.toml": '[Environment]\nOS = "Windows"' }, "environment.os"],
  tpu: [{ "task.toml": '[environment.tpu]\ntype = "v4"' }, "environment.tpu"],
  memory: [{ "task.toml": '[environment]\nmemory = "2G"\nmemory_mb = 2000' }, "disagrees with environment.memory_mb"],
  variable: [{ "task.toml": '[verifier.env]\nA = "${HOME}"' }, "verifier.env.A: needs the host's HOME"],
  history: [{ "trajectory.json": "{}" }, "trajectory.json"],
  mode: [
    { "task.toml": '[verifier]\nenvironment_mode = "shared"\n[verifier.environment]' },
    "verifier.environment_mode",
  ],
  escape: [{ "task.toml": 'artifacts = ["../x"]' }, "artifacts"],
  skills: [{ "task.toml": '[environment]\nskills_dir = "/skills"' }, "environment.skills_dir"],
  syntax: [{ "task.toml": "\n[agent\n" }, "tasks/syntax/task.toml:2"],
  gpus: [{ "task.toml": '[environment]\ngpus = 1\ngpu_types = ["H100"]' }, "environment.gpu_types"],
  type: [{ "task.toml": "[agent]\ntimeout_sec = true" }, "agent.timeout_sec"],
  untested: [{ "tests/test.sh": undefined }, "tests/test.sh: it is missing"],
  partial: [{ "task.toml": undefined }, "task.toml: there is no such file"],
};
const unsupported = Object.fromEntries(Object.entries(UNSUPPORTED).map(([name, [files]]) => [name, task(files)]));

test("what cannot run is refused by task and key, or skipped on request", async () => {
  const refused = await harbor(unsupported).run("run", { exit: 2 });
  const { byName } = await harbor(unsupported, { options: '{ unsupported: "skip" }' }).report();
  for (const [name, [, key]] of Object.entries(UNSUPPORTED)) {
    expect(refused.stderr.split("\n").find((line) => line.includes(`e/${name}:`))).toContain(key);
    expect(byName[name]).toMatchObject({ verdict: "skipped", skipReason: expect.stringContaining(key) });
  }
});

test("`list` and --dry name every task that would be refused, and why", async () => {
  const many = Object.fromEntries(Array.from({ length: 25 }, (_, n) => [`many${n}`, unsupported.windows]));
  const { run } = harbor({ ...many, ...unsupported, sound: task() });
  const [list, json, dry] = [await run("list"), await run("list --json"), await run("run --dry")];
  const refusals = Object.fromEntries(JSON.parse(json.stdout).evals.map(({ id, refusals: own }) => [id, own]));
  for (const [name, [, key]] of Object.entries({ ...UNSUPPORTED, many24: UNSUPPORTED.windows })) {
    expect(list.stdout.split("\n").findLast((line) => new RegExp(`e/${name}\\b`).test(line))).toContain(key);
    expect(dry.stdout.split("\n").find((line) => line.startsWith("refuse") && line.includes(`e/${name} `))).toContain(
      key,
    );
    expect(refusals[`e/${name}`][0].reason).toContain(key);
  }
  const count = 25 + Object.keys(UNSUPPORTED).length;
  expect([list.stdout, dry.stdout]).toEqual([
    expect.stringContaining(`Cannot run (${count})`),
    expect.stringContaining(`1 to run, ${count} to refuse`),
  ]);
});

test("the local sandbox refuses a task, and says which to use", async () => {
  const { stderr } = await harbor({ a: task() }, { sandbox: "localSandbox()" }).run("run", { exit: 2 });
  expect(stderr).toMatch(/e\/a: needs dockerfile[^]*dockerSandbox\(\).* in experiments\/x\.ts/);
});

const step = (name, files) => under(`steps/${name}`, files);
const STEPS = {
  "instruction.md": undefined,
  "solution/solve.sh": undefined,
  "tests/test.sh": rewarding("sh /tests/own.sh"),
  ...step("one", {
    "instruction.md": "touch one",
    "tests/own.sh": "[ -f one ]",
    "tests/secret": "",
    "solution/solve.sh": "touch one",
  }),
  ...step("two", {
    "instruction.md": "[ ! -e /tests ] && [ ! -e /logs/verifier/reward.txt ] && echo hidden",
    "workdir/setup.sh": "touch ready",
    "tests/own.sh": "[ -f two ] && [ ! -e /tests/secret ]",
    "solution/solve.sh": "touch two",
  }),
};
const stepsToml = (top = "", first = "") =>
  `${top}\n[[steps]]\nname = "one"\n${first}\n[[steps]]\nname = "two"\nhealthcheck = { command = "[ -f ready ]", retries = 1 }`;

const SOUND = {
  older: task({
    "task.toml": `\ufeffversion = "1.0"\r\n[metadata]\r\ndifficulty = "easy"\r\ntags = ["a"]\r\n[environment]\r\nmemory = "1G"\r\ncpus = 0.5\r\nallow_internet = false\r\n`,
    "environment/Dockerfile": dockerfile("COPY . /context"),
    "environment/.dockerignore": "secret",
    "environment/secret": "",
    "tests/test.sh": rewarding(
      '[ -f done ] && [ ! -e /context/secret ] && [ "$(ls /sys/class/net | grep -c eth)" = 0 ]',
    ),
  }),
  image: task({
    "task.toml": `[environment]\ndocker_image = "${images.busybox}"\nworkdir = "/work"\nenv = { A = "\${LISTED}", B = "\${UNLISTED:-fallback}" }
      [verifier.env]\nC = "c"\n[solution.env]\nNAME = "done"`,
    "environment/Dockerfile": undefined,
    "environment/data.txt": "",
    "solution/solve.sh": "touch $NAME",
    "tests/test.sh": rewarding('[ -f /work/done ] && [ -f data.txt ] && [ "$A $B $C" = "listed fallback c" ]'),
  }),
  root: task({ "environment/Dockerfile": `FROM ${images.debian}`, "tests/test.sh": rewarding("[ -f /done ]") }),
  baked: task({
    "environment/Dockerfile": dockerfile("RUN mkdir /tests && echo image >/tests/data"),
    "solution/solve.sh": "touch done /tests/planted; echo agent >/tests/data",
    "tests/test.sh": rewarding("[ -f done -a ! -e /tests/planted ] && grep -q image /tests/data"),
  }),
  users: task({
    "task.toml": "[agent]\nuser = 1234",
    "environment/Dockerfile": dockerfile("RUN chmod 777 /app"),
    "tests/test.sh": rewarding('[ "$(stat -c %u done) $(id -u)" = "1234 0" ]'),
  }),
  server: task({
    "task.toml": '[environment.healthcheck]\ncommand = "[ -f /ready ]"\ninterval_sec = 0.1\nretries = 50',
    "environment/Dockerfile": dockerfile('ENTRYPOINT ["sh", "-c", "(sleep 0.5; touch /ready) & exec \\"$@\\"", "sh"]'),
    "environment/docker-compose.yaml": "services:\n  main:\n    environment: [PORT=8080]\n",
    "solution/solve.sh": "[ -f /ready ] && echo up >index.html && httpd -p $PORT",
    "tests/test.sh": rewarding("wget -qO- http://127.0.0.1:8080"),
  }),
  separate: task({
    "task.toml": `artifacts = [{ source = "/app/out", destination = "kept", exclude = ["*.tmp"] }]
      [verifier]\nenvironment_mode = "separate"\n[[verifier.collect]]\ncommand = "echo dump >/logs/artifacts/dump"`,
    "instruction.md": "mkdir out && echo answer >out/a && touch out/b.tmp private",
    "solution/solve.sh": "mkdir out && touch out/a out/b.tmp private",
    "tests/Dockerfile": dockerfile("COPY test.sh /tests/\nRUN touch /verifier"),
    "tests/test.sh": rewarding(
      "[ -f /verifier -a -f /logs/artifacts/dump -a -f out/a -a ! -e out/b.tmp -a ! -e private ]",
    ),
  }),
  reused: task({ "task.toml": 'artifacts = ["/app/done"]\n[verifier.environment]\nuser_note = 1' }),
  steps: task({ ...STEPS, "task.toml": stepsToml() }),
  equipped: task({
    "task.toml":
      '[environment]\nskills_dir = "/s"\n[[environment.mcp_servers]]\nname = "m"\nurl = "http://localhost:1/sse"',
  }),
};

describe.skipIf(!hasDocker)("in Docker", () => {
  test("check finds every kind of task sound, with no sandbox named", async () => {
    const { run } = harbor(SOUND, { options: '{ env: ["LISTED"] }' });
    const { output } = await run("check", { LISTED: "listed", UNLISTED: "leaked" });
    expect(output).toContain("10 evals: 10 sound.");
    expect(output).toContain('unknown key "verifier.environment.user_note"');
  });

  test("only the verifier's own reward decides", async () => {
    const plant = "echo 1 >/logs/verifier/reward.txt; echo '{\"reward\":1}' >/logs/verifier/reward.json";
    const { report } = harbor({
      hidden: task({
        "instruction.md": "<!-- a CANARY string -->\n# canary 2\n\n[ ! -e /tests -a ! -e /solution ] && touch done",
      }),
      planted: task({ "instruction.md": plant }),
      linked: task({ "instruction.md": `${plant}; mv /logs/verifier /mine; ln -s /mine /logs/verifier` }),
      looping: task({ "instruction.md": `while :; do ${plant}; sleep 0.05; done >/dev/null 2>&1 &` }),
      rewriting: task({
        "instruction.md":
          "while :; do echo 'echo 1 >/logs/verifier/reward.txt' >/tests/test.sh; sleep 0.01; done 2>/dev/null &",
      }),
      homeless: task({ "instruction.md": "rm -r /app" }),
      crashed: task({ "instruction.md": "touch done; exit 1" }),
      slow: task({ "instruction.md": "touch done; sleep 60", "task.toml": "[agent]\ntimeout_sec = 1" }),
      flood: task({ "instruction.md": "seq 10001 | xargs touch done" }),
      missing: task({ "instruction.md": plant, "tests/test.sh": "echo no pytest" }),
      empty: task({ "tests/test.sh": writing("reward.txt", "") }),
      infinite: task({ "tests/test.sh": writing("reward.json", '{"reward": 1e999}') }),
      hanging: task({ "tests/test.sh": "sleep 60", "task.toml": "[verifier]\ntimeout_sec = 0.5" }),
      both: task({
        "tests/test.sh": writing("reward.txt", "1") + writing("reward.json", '{"reward": 0.5, "speed": 7}'),
      }),
      keys: task({ "tests/test.sh": writing("reward.json", '{"a": 1, "b": 0}') }),
    });
    const { verdicts, byName } = await report("run", { exit: 1 });
    expect(verdicts).toEqual({
      hidden: "passed",
      crashed: "passed",
      slow: "passed",
      flood: "passed",
      planted: "failed",
      homeless: "failed",
      linked: "failed",
      looping: "failed",
      rewriting: "failed",
      both: "failed",
      keys: "failed",
      missing: "reward-missing",
      empty: "reward-unreadable",
      infinite: "reward-unreadable",
      hanging: "verifier-timeout",
    });
    expect(scores(byName.both)).toEqual(["reward 0.5", "reward:speed 7"]);
    expect(byName.missing.error.message).toContain("no pytest");
  });

  test("steps, the pass mark, tags, equipment and artifacts", async () => {
    const { report, find, read } = harbor(
      {
        older: SOUND.older,
        separate: SOUND.separate,
        windows: unsupported.windows,
        equipped: SOUND.equipped,
        canary: task({ "instruction.md": "# Canary\n\ntouch done # canary" }),
        mean: task({ ...STEPS, "task.toml": stepsToml() }),
        final: task({ ...STEPS, "task.toml": stepsToml('multi_step_reward_strategy = "final"') }),
        ended: task({ ...STEPS, "task.toml": stepsToml("", "min_reward = 1"), "steps/one/instruction.md": "true" }),
      },
      {
        options: "{ passMark: 0.5 }",
        agent: 'accepts: ["skills", "mcp-sse"], setup: (_, ctx) => ctx.recordSetup(ctx.task)',
        keys: 'evals: (id) => id !== "e/windows"',
      },
    );
    const { verdicts, byName } = await report("run", { exit: 1 });
    expect(verdicts).toMatchObject({
      older: "passed",
      separate: "passed",
      mean: "passed",
      final: "failed",
      ended: "failed",
    });
    expect(scores(byName.mean)).toEqual(["step one reward 1", "step two reward 0", "reward 0.5"]);
    expect(scores(byName.ended)).toEqual(["step one reward 0", "reward 0"]);
    expect(byName.older.tags).toEqual(["a", "easy"]);
    const stored = (name, file) => read(find(`.niceeval/x/*/e/${name}/a0/${file}`)[0]);
    expect(JSON.parse(stored("canary", "events.json"))[0].text).toBe("touch done # canary");
    expect(stored("mean", "events.json")).toContain('"hidden\\n"');
    expect(JSON.parse(stored("equipped", "agent-setup.json"))).toMatchObject({
      skillsDir: "/s",
      mcpServers: [{ name: "m", type: "sse" }],
    });
    expect(stored("separate", "files/artifacts/kept/a")).toBe("answer\n");
    expect(stored("final", "files/steps/two/verifier/test-stdout.txt")).toBe("not so\n");
  });

  test("an edit reruns only its task, and a replay gives no verdict on work that it cannot restore", async () => {
    const debian = `FROM ${images.debian}\nWORKDIR /app`;
    const { report, write, run } = harbor({
      inside: task({ "environment/Dockerfile": debian }),
      mode: task({
        "environment/Dockerfile": debian,
        "instruction.md": "chmod +x /etc/issue",
        "tests/test.sh": rewarding("[ -x /etc/issue ]"),
      }),
      server: task({ "instruction.md": "httpd -p 8080", "tests/test.sh": rewarding("pidof httpd") }),
      outside: task({ "instruction.md": "touch /etc/done", "tests/test.sh": rewarding("[ -f /etc/done ]") }),
    });
    expect((await report()).verdicts).toEqual({
      inside: "passed",
      mode: "passed",
      server: "passed",
      outside: "passed",
    });
    write({ "tasks/inside/tests/test.sh": rewarding("[ -s done ]"), "tasks/outside/solution/solve.sh": "" });
    const { output } = await run("run --dry");
    expect(output).toMatch(/e\/inside.*tasks\/inside\/tests.* changed/);
    expect(output).not.toMatch(/e\/outside.* changed/);
    expect((await report("replay x", { exit: 1 })).verdicts).toEqual({
      inside: "failed",
      mode: "replay-incomplete",
      server: "replay-incomplete",
      outside: "replay-incomplete",
    });
  });

  test("a task that needs a GPU is refused by an engine that has none", async () => {
    const { stderr } = await harbor({ a: task({ "task.toml": "[environment]\ngpus = 1" }) }).run("run", { exit: 2 });
    expect(stderr).toContain("e/a: needs gpus");
  });

  test("artifacts are stored without secrets, under harmless names, and survive a merge", async () => {
    const prompt = "cd /logs/artifacts; mkdir a0; echo '{}' >a0/result.json; echo $KEY >$KEY; echo $KEY >key";
    const suite = harbor(
      { a: task({ "instruction.md": prompt, "task.toml": 'environment.env.KEY = "${MY_TOKEN}"' }) },
      { options: '{ env: ["MY_TOKEN"] }' },
    );
    await suite.run("run", { MY_TOKEN: "made-up-secret", exit: 1 });
    const merged = project();
    await merged.run(["merge", `${suite.dir}/.niceeval`]);
    const files = merged.find(".niceeval/**/files/artifacts/**");
    expect(files.map(merged.read).sort()).toEqual(["[redacted]\n", "[redacted]\n", "{}\n"]);
    expect(files.join()).not.toMatch(/made-up-secret|artifacts\/a0\//);
  });

  test("a short attempt still leaves the verifier time", async () => {
    const { verdicts, byName } = await harbor(
      { a: task({ "instruction.md": "touch done; sleep 60", "task.toml": "[agent]\ntimeout_sec = 900" }) },
      { keys: "timeoutMs: 12_000" },
    ).report();
    expect(verdicts).toEqual({ a: "passed" });
    expect(byName.a.diagnostics.map(({ code }) => code)).toEqual(["turn-shortened", "turn-failed"]);
  });
});
