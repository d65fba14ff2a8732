import { describe, expect, test } from "vitest";
import { serveContainers } from "../sandbox/docker-support.ts";
import { hasCompose, images } from "../support/services.ts";
import { loading, rewarding, task } from "./support.ts";

const harbor = (tasks, files) => loading("loadHarborTasks", tasks, { sandbox: "dockerSandbox()", files });
const composing = (text) => ({ "environment/docker-compose.yaml": `services:\n${text}` });

describe.skipIf(!hasCompose)("a Harbor task's Compose file", () => {
  test("gets its task's variables and none of the project's, and stays within its task's network", async () => {
    const awkward = `a "b" 'c' $d \\n # e\nf\\`;
    const { address, port, requests } = await serveContainers();
    const { report } = harbor(
      {
        dotenv: task({
          ...composing("  main: { environment: [PROJECT_KEY, OWN], stop_grace_period: 1s }"),
          "environment/.env": "OWN=own",
          "tests/test.sh": rewarding('[ "$PROJECT_KEY$OWN" = own ]'),
        }),
        // The first variable would make the docker CLI speak a version that the engine refuses.
        cli: task({
          "task.toml": `[environment.env]\nDOCKER_API_VERSION = "1.0"\nTEXT = ${JSON.stringify(awkward)}`,
          ...composing(
            '  main: { environment: { COPY: "${TEXT}" }, secrets: [text] }\nsecrets: { text: { environment: TEXT } }',
          ),
          "tests/test.sh": rewarding('[ -n "$TEXT" -a "$COPY" = "$TEXT" -a "$(cat /run/secrets/text)" = "$TEXT" ]'),
        }),
        plain: task({
          "task.toml": '[environment.env]\nWORD = "given"',
          ...composing('  main: { environment: ["A=${WORD}", "B=$WORD", "C=$$5"] }'),
          "tests/test.sh": rewarding(`[ "$A $B $C" = 'given given $5' ]`),
        }),
        offline: task({
          "task.toml": '[environment]\nnetwork_mode = "no-network"',
          ...composing("  main: { network_mode: default }"),
          "tests/test.sh": rewarding(`! timeout 3 wget -qO- http://${address}:${port}`),
        }),
      },
      { ".env": "PROJECT_KEY=made-up" },
    );
    const { verdicts, output } = await report("run");
    expect(verdicts, output).toEqual({ dotenv: "passed", cli: "passed", plain: "passed", offline: "passed" });
    expect(requests).toEqual([]);
  });

  test("is refused if it joins a network of the host, includes a file, or leaves a separate verifier with no image", async () => {
    const { stdout } = await harbor({
      joins: task(composing("  main: { network_mode: another_network }")),
      includes: task(composing("  main: {}\ninclude: [{ path: more.yaml, env_file: ../../../.env }]")),
      separate: {
        "instruction.md": "true",
        "tests/test.sh": rewarding("true"),
        "task.toml": '[verifier]\nenvironment_mode = "separate"',
        "environment/app/Dockerfile": `FROM ${images.busybox}`,
        ...composing("  main: { build: app }"),
      },
    }).run("list");
    expect(stdout).toMatch(/e\/joins under x: .* asks for the host: main has network_mode: another_network/);
    expect(stdout).toMatch(/e\/includes: .*include is not supported/);
    expect(stdout).toMatch(/e\/separate: .*verifier\.environment: .*needs an image/);
  });
});
