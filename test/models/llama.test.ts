// Against a real llama.cpp server. Its model is random, so this tests the protocol and not the verdicts.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { hasLlama, llamaServer } from "../support/services.ts";
import { direct, source, suite } from "../support/suites.ts";
import { randomModel, tokenOfByte } from "./random-model.ts";

const KEY = "made-up-llama-key";
const code = (character) => tokenOfByte(character.charCodeAt(0));
/** Only printable ASCII, since other random bytes are no UTF-8. */
const printable = Array.from({ length: 256 }, (_, byte) => byte).flatMap((byte) =>
  byte < 32 || byte > 126 || byte === 92 ? [[tokenOfByte(byte), false]] : [],
);

describe.skipIf(!hasLlama)("llama.cpp", () => {
  let baseUrl;

  beforeAll(async () => {
    const dir = mkdtempSync(join(tmpdir(), "niceeval-test-"));
    writeFileSync(join(dir, "random.gguf"), randomModel());
    const probe = createServer().listen(0, "127.0.0.1");
    await once(probe, "listening");
    const { port } = probe.address();
    await once(probe.close(), "close");
    const flags = `-m random.gguf --host 127.0.0.1 --port ${port} -c 4096 -np 1 -t 1 --jinja --chat-template chatml --offline --api-key ${KEY}`;
    const server = spawn(llamaServer, flags.split(" "), { cwd: dir, env: { HOME: dir }, stdio: "ignore" });
    baseUrl = `http://127.0.0.1:${port}/v1`;
    await vi.waitUntil(
      () =>
        fetch(`${baseUrl}/health`).then(
          ({ ok }) => ok,
          () => false,
        ),
      60_000,
    );
    return () => (server.kill("SIGKILL"), rmSync(dir, { recursive: true }));
  });

  function judged(tests) {
    // The quote ends the model's random reasons soon.
    const judge = { model: "random", baseUrl, body: { seed: 1, logit_bias: [...printable, [code('"'), 4]] } };
    return suite(tests, direct(), { "niceeval.config.ts": `export default ${JSON.stringify({ judge })};` });
  }
  const asks = (text) => `(await t.send(${text})).judge.autoevals.closedQA("Is it right?");`;

  test("the judge gets a valid answer to each question", async () => {
    const tests = Object.fromEntries(Array.from({ length: 6 }, (_, n) => [n, asks(`"text ${n}"`)]));
    const { results } = await judged(tests).report("run", { NICEEVAL_JUDGE_KEY: KEY });
    for (const { assertions } of results) {
      expect(assertions[0].judge.choice).toMatch(/^[YN]$/);
      expect(assertions[0].judge.usage.outputTokens).toBeGreaterThan(20);
    }
  });

  test("material beyond the context is cut, and the run says so", async () => {
    const { output, byName } = await judged({ long: asks('"x".repeat(20_000)') }).report("run", {
      NICEEVAL_JUDGE_KEY: KEY,
    });
    expect(byName.long.assertions[0].judge.cut).toEqual({ shown: 2500, total: 40_000 });
    expect(output).toContain("too long for the judge");
  });

  test("a wrong key stops the experiment", async () => {
    const { output } = await judged({ one: asks('"a"') }).run("run", {
      NICEEVAL_JUDGE_KEY: "another-made-up-key",
      exit: 3,
    });
    expect(output).toMatch(/x stops here: .*check its key/);
  });

  test.each([
    ["a reply that is cut off", "a", /cut off/],
    ["a message beyond the context", "x".repeat(5000), /context size/],
  ])("for the chat agent, %s is a failed turn", async (_name, text, cause) => {
    const options = { baseUrl, apiKey: KEY, body: { max_tokens: 8, ignore_eos: true, logit_bias: printable } };
    const experiment = source(`import { openAiCompatibleAgent } from "niceeval/adapter";
      export default { agent: openAiCompatibleAgent(${JSON.stringify(options)}) };`);
    const { byName } = await suite({ one: `(await t.send("${text}")).expectOk();` }, experiment).report("run", {
      exit: 1,
    });
    expect(byName.one.error).toMatchObject({
      code: "turn-failed",
      blame: "agent",
      message: expect.stringMatching(cause),
    });
  });
});
