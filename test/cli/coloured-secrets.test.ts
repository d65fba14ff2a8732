import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { isSecret, redact, redactBytes, registerSecret } from "../../src/core/redact.ts";
import { seeded } from "../support/random.ts";
import { sandboxed, suite } from "../support/suites.ts";

const KEY = "sk-fake-abcdef0123456789";
registerSecret(KEY);

const CODES = ["\x1b[m", "\x1b[K", "\x1b[01;31m", "\x1b[38:5:9m", "\x1b(B", "\x1b]8;;http://a/b\x07", "\x1b]8;;\x1b\\"];

test("a secret is redacted wherever codes split it, and all else is kept", () => {
  const random = seeded(1);
  const coloured = (text) => text.replace(/./g, (letter) => letter + random.pick(["", "", random.pick(CODES)]));
  const without = (text) => CODES.reduce((rest, code) => rest.replaceAll(code, ""), text);
  for (let round = 0; round < 300; round++) {
    const plain = random.list(1, 5, () => random.pick([KEY, KEY, "sk-", " é "])).join("");
    const text = coloured(plain);
    const clean = redact(text);
    expect(without(clean)).toBe(plain.replaceAll(KEY, "[redacted]"));
    expect(clean.length - without(clean).length).toBe(text.length - plain.length);
    expect(JSON.parse(redact(JSON.stringify(text)))).toBe(clean);
    expect(Buffer.from(redactBytes(Buffer.from(text))).toString()).toBe(clean);
  }
});

test.each(["\\\\u001b", "\\u001B", "\\x1B", "\\033", "\\e"])("the escape character may be written %s", (escape) => {
  expect(redact(`sk-${escape}[m${KEY.slice(3)}!`)).toBe(`[redacted]${escape}[m!`);
});

test("a broken code does not hide the secret that follows it", () => {
  expect(redact(`\x1b[${KEY}`)).toBe("\x1b[[redacted]");
});

test.each(["\\", "\x1b", "\x1b[1", "1", "\x1b]8;", "\\e]8;", "s\x1b[m", `sk-\x1b[m${KEY.slice(3)}`])(
  "a flood of %j takes linear time",
  (piece) => {
    const started = performance.now();
    redact(`\x1b[m\x1b]8;\x1b[${piece.repeat(8e6 / piece.length)}`);
    expect(performance.now() - started).toBeLessThan(20_000);
  },
);

test("isSecret is true only of a whole secret", () => {
  expect([KEY, `${KEY}\n`, `Bearer ${KEY}`, "sk-fake", "", undefined].map(isSecret)).toEqual([
    true,
    true,
    false,
    false,
    false,
    false,
  ]);
});

test("a key that grep has coloured is in nothing that is stored, printed or exported", async () => {
  const script = 'echo "$FAKE_API_KEY" | grep --color=always sk- | tee found.txt';
  const send = `const { stdout } = await ctx.sandbox.runShell(input.text, { env: { FAKE_API_KEY: process.env.FAKE_API_KEY } });
    console.log(stdout, { stdout });
    return { status: "completed", events: [say(stdout), say(JSON.stringify({ stdout })), say(stdout)] };`;
  const body = `const { message } = await t.send(${JSON.stringify(script)}); t.check(message, includes("\\x1b[K")); t.check(message, equals("no"));`;
  const { run, find, read } = suite({ a: body }, sandboxed({ send }));
  const env = { FAKE_API_KEY: KEY };
  const printed = [(await run("run --json r.json --junit r.xml --markdown r.md", { ...env, exit: 1 })).output];
  const [{ locator, assertions }] = JSON.parse(read("r.json")).results;
  expect(assertions.map(({ outcome }) => outcome)).toEqual(["passed", "failed"]);
  // With no key in their environment, these show what was stored.
  for (const command of [`show ${locator} --execution --diff`, "export --format csv", "export --format atif"])
    printed.push((await run(command)).output);
  await run("view --out site");
  for (const text of printed) expect(text).toContain("[redacted]");
  for (const text of [...printed, ...find("**").map(read)])
    expect(stripVTControlCharacters(text)).not.toContain("abcdef0123");
});
