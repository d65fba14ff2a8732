import { expect, test } from "vitest";
import { SummaryFinder } from "../../src/sandbox/summary.ts";
import { open } from "./support.ts";

const noise = (count) => "step\n".repeat(count);

test.each([
  ["the last line", 'training\n{"loss":0.2}\n', { loss: 0.2 }],
  ["no final newline", '{"é":"ü"}', { é: "ü" }],
  ["the last of two", '{"n":1}\n{"n":2}\ndone\n', { n: 2 }],
  ["CRLF and indentation", 'a\r\n  {"n":1}\r\n', { n: 1 }],
  ["past a line that only looks like one", '{"n":1}\n{n: 2}\n', { n: 1 }],
  ["the 50th line from the end", `${noise(60)}{"n":1}\n${noise(49)}`, { n: 1 }],
  ["the 51st line from the end", `{"n":1}\n${noise(50)}`, undefined],
  ["the 51st, with no final newline", `{"n":1}\n${noise(49)}end`, undefined],
  ["an object after other text", 'result: {"n":1}\n', undefined],
  ["an object on several lines", '{\n  "n": 1\n}\n', undefined],
  ["other JSON", '[{"n":1}]\n3\nnull\n', undefined],
  ["an object too long to read", `{"n":1}\n{"n":"${"x".repeat(2000)}"}\n`, undefined],
  ["no output", "", undefined],
])("a summary is the same however the output is split: %s", (_name, output, expected) => {
  const bytes = Buffer.from(output);
  for (const size of [1, 7, 260, 10_000]) {
    const finder = new SummaryFinder(1000);
    for (let at = 0; at < bytes.length; at += size) finder.add(bytes.subarray(at, at + size));
    expect(finder.end()).toEqual(expected);
  }
});

test("a command's summary comes from stdout alone, whatever its exit code", async () => {
  const { sandbox } = await open();
  const failed = await sandbox.runShell(`echo '{"ok":false}'; echo '{"ok":true}' >&2; exit 3`);
  expect(failed).toMatchObject({ exitCode: 3, summary: { ok: false } });
  expect(await sandbox.runShell(`echo '{"ok":true}' >&2`)).not.toHaveProperty("summary");
});

test("a summary is found in output that was cut, even in the part that was left out", async () => {
  const { sandbox } = await open();
  const flood = "head -c 10000000 /dev/zero | tr '\\0' x; echo";
  const result = await sandbox.runShell(`echo '{"n":1}'; ${flood}; echo '{"n":2}'; ${flood}`);
  expect(result.stdout).not.toContain('{"n":2}');
  expect([result.truncated, result.summary]).toEqual([true, { n: 2 }]);
});
