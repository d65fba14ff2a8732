import { randomUUID } from "node:crypto";
import { describe, expect, onTestFinished, test } from "vitest";
import { docker, serveContainers } from "../sandbox/docker-support.ts";
import { project } from "../support/project.ts";
import { hasCompose, images } from "../support/services.ts";
import { dockerfile, loading, rewarding, task } from "./support.ts";

const harbor = (tasks, settings) => loading("loadHarborTasks", tasks, { sandbox: "dockerSandbox()", ...settings });
const composing = (services) => ({ "environment/docker-compose.yaml": `services:\n${services}` });

describe.skipIf(!hasCompose)("Harbor tasks", () => {
  test("run as Harbor runs them", async () => {
    const base = `niceeval-test:${randomUUID()}`;
    const Dockerfile = dockerfile(`USER 1234
ENTRYPOINT ["sh", "-c", "echo $$ $WORD >/tmp/first; (sleep 1; touch /tmp/ready) & exec \\"$@\\"", "sh"]
HEALTHCHECK --interval=0.2s --retries=100 CMD [ -f /tmp/ready ]`);
    docker("build", "-q", "-t", base, project({ Dockerfile }).dir);
    onTestFinished(() => void docker("rmi", base));
    const inherits = {
      "task.toml": '[environment]\nenv = { WORD = "given" }\n[agent]\nuser = 0\n[verifier]\nuser = 0',
      "environment/Dockerfile": `FROM ${base}`,
      "instruction.md": '[ -f /tmp/ready ] && [ "$(cat /tmp/first)" = "1 given" ] && touch done',
    };
    const { report, find } = harbor(
      {
        heredoc: task({
          "environment/Dockerfile": dockerfile("RUN <<EOF\ntouch /ran\nEOF\nCOPY <<EOF /app/a.txt\ntext\nEOF"),
          "tests/test.sh": rewarding("[ -f /ran ] && grep -q text a.txt"),
        }),
        inherits: task(inherits),
        composed: task({ ...inherits, ...composing("  main: { stop_grace_period: 1s }") }),
        data: task({ "environment/docker-compose.yml": "[not: Compose", "environment/config.yml": "- 1" }),
        logs: task({
          "instruction.md": "echo said; ln -s /etc/passwd /logs/agent/trajectory.json",
          "tests/test.sh": rewarding(
            "grep -q said /logs/agent/shell.txt && grep -q ATIF /logs/agent/trajectory.json && ! grep -q ATIF /etc/passwd",
          ),
        }),
        services: task({
          "task.toml": `artifacts = [{ source = "/tmp/dump", service = "db" }]
            [environment]\ncpus = 0.5\nmemory_mb = 256
            [[verifier.collect]]\nservice = "db"\ncommand = "redis-cli get k >/tmp/dump; cp /tmp/dump /out/from-db"`,
          "environment/db/Dockerfile": `FROM ${images.redis}\nARG PORT\nRUN <<EOF\necho "port $PORT" >/redis.conf\nEOF`,
          "environment/Dockerfile": `FROM ${images.redis}\nWORKDIR /app`,
          ...composing(`  main:
    build: { context: "\${CONTEXT_DIR}" }
    image: \${MAIN_IMAGE_NAME}
    command: [sh, -c, "touch /started; sleep 600"]
    environment: ["TEST_DIR=\${TEST_DIR}", "LIMIT=\${MEMORY}", "KEY=\${LISTED}"]
    volumes: ["\${HOST_VERIFIER_LOGS_PATH}:\${ENV_VERIFIER_LOGS_PATH}"]
    deploy: { resources: { limits: { cpus: "\${CPUS}", memory: "\${MEMORY}" } } }
    depends_on: { db: { condition: service_healthy } }
  db:
    build: { context: db, args: { PORT: 6379 } }
    command: redis-server /redis.conf --protected-mode no
    volumes: ["\${HOST_ARTIFACTS_PATH}:/out"]
    healthcheck: { test: redis-cli ping, interval: 0.2s, retries: 100 }`),
          "instruction.md": '[ -f /started ] && redis-cli -h db set k "$LIMIT $KEY"',
          "tests/test.sh": rewarding('[ "$(cat /logs/artifacts/from-db)" = "256M listed" ]'),
        }),
      },
      { options: '{ env: ["LISTED"] }', agent: "install: async () => {}," },
    );
    const { results, output } = await report("run", { LISTED: "listed" });
    expect(
      results.map(({ verdict, diagnostics }) => diagnostics ?? verdict),
      output,
    ).toEqual(Array(6).fill("passed"));
    expect(output).toContain("docker-compose.yml, which is only data");
    expect(find(".niceeval/**/files/artifacts/**/dump")).toHaveLength(1);
    expect(find("tasks/**/.niceeval/**")).toEqual([]);
  });

  test("get neither the host's files nor its variables", async () => {
    const { stdout } = await harbor({
      mount: task(composing("  main: { volumes: ['../../key:/key:ro'] }")),
      variable: task(composing("  db: { image: a, environment: ['A=${SECRET}'] }")),
    }).run("list", { SECRET: "made-up" });
    expect(stdout).toMatch(/e\/mount under x: .* asks for the host: main mounts .*tasks\/key/);
    expect(stdout).toMatch(/e\/variable: .*needs the host's SECRET/);
  });

  test("have each phase's allow-list", async () => {
    const [model, tests] = await Promise.all([serveContainers(), serveContainers()]);
    const get = ({ port }) => `wget -qO- http://host.docker.internal:${port}`;
    const { report } = harbor(
      {
        a: task({
          "task.toml": `[agent]\nnetwork_mode = "no-network"
            [verifier]\nnetwork_mode = "allowlist"\nallowed_hosts = ["host.docker.internal"]`,
          "instruction.md": `${get(model)} && ! ${get(tests)} && touch done`,
          "tests/test.sh": rewarding(`[ -f done ] && ${get(tests)}`),
        }),
      },
      { options: `{ allowHosts: ["host.docker.internal:${model.port}"] }` },
    );
    expect((await report()).results).toMatchObject([
      { verdict: "passed", refusedRequests: [{ port: tests.port, count: 1 }] },
    ]);
  });

  test("give a public agent and a later step's setup their own network, whatever the verifier's", async () => {
    const { port } = await serveContainers();
    const get = `wget -qO- http://host.docker.internal:${port}`;
    const limits = `[verifier]\nnetwork_mode = "no-network"\n`;
    const { report } = harbor(
      {
        public: task({ "task.toml": limits, "instruction.md": `${get} && touch done` }),
        steps: task({
          "task.toml": `[environment]\nnetwork_mode = "allowlist"\nallowed_hosts = ["host.docker.internal"]
            ${limits}[[steps]]\nname = "one"\n[[steps]]\nname = "two"`,
          "steps/one/instruction.md": "touch done",
          "steps/two/instruction.md": "true",
          "steps/two/workdir/setup.sh": get,
        }),
      },
      { options: `{ allowHosts: ["host.docker.internal:${port}"] }` },
    );
    expect((await report()).results).toMatchObject([{ verdict: "passed" }, { verdict: "passed" }]);
  });
});
