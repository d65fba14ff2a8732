import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { z } from "zod";
import { loadCsv, loadJson, loadJsonl, loadYaml } from "../../src/entries/loaders.ts";
import { onDataWarning } from "../../src/project/formats/warnings.ts";
import { scratch } from "../support/project.ts";
import { seeded } from "../support/random.ts";
import { source, suite } from "../support/suites.ts";

function file(content) {
  const path = join(scratch(), "data");
  writeFileSync(path, content);
  return path;
}

async function loaded(load, content, schema) {
  const [path, warnings] = [file(content), []];
  onDataWarning((message) => warnings.push(message.replace(path, "")));
  return { value: await load(path, schema), warnings };
}

test.each([
  [loadCsv, 'id\tq\n1\t"Hello\n2\tb\n3\tsize 5"\n4\td\n', /^:2: a quoted cell runs on to line 4, .* whole rows/],
  [loadCsv, 'id,q,a\n1,"Hello,x\n\n2,size 5",y\n', /^:2: a quoted cell runs on to line 4/],
  [loadCsv, 'id\tq\n1\t"Hello" she said\n2\t"b"\n', /^:3: a cell keeps the quotes around it/],
  [loadCsv, "a,What is 1+1?,2\nb,What is 2+2?,4\n", /^:1: "a, What is 1\+1\?, 2" is read as the header, .* like data/],
  [loadCsv, "\nq1;Paris\nq2;Rome\n", /^:2: .* looks like data/],
  [loadCsv, "Capital of France?,Paris\nCapital of Italy?,Rome\n", /^:1: .* looks like data/],
  [loadCsv, "a,Paris\n", /^:1: .* no row below it/],
  [loadCsv, "id,q,points\na,x,1\nb,y,2\nTotal,,3\n", /^:4: "Total, , 3" is read as a row/],
  [loadCsv, "id,q,points\na,x,1\n,Subtotal:,$1.00\nb,y,2\n,TOTAL,3\n", /^:3: .* \(and 1 more like it\)/],
  [loadCsv, "id;q;points\na;x;1,5\nb;y;2\nSumme;;3,5\n", /^:4: .* a total/],
  [loadCsv, "id,q\na,x\nExported on Monday,\n", /^:3: .* a note/],
  [loadCsv, "id,q,time\n,,s\na,x,1\n", /^:2: .* units/],
  [loadJsonl, '{"a":1}\n\ufeff{"a":1}\n\n{"a":1,"b":{"a":2},"\\u0061":3}', /^:4: the key "a" is repeated/],
  [loadJson, '{\n"a": 1,\n"a": 2}', /^:3: the key "a" is repeated/],
  [loadJson, "[\n3.14159265358979323846,\n0.12345678901234567891]", /^:2: .* as 3.141592653589793 \(and 1 more/],
  [loadYaml, "a: 1\nb: 3.14159265358979323846", /^:2: .* keep every digit/],
  [loadYaml, "zip: 02134", /^:1: the number 02134 is read as 2134/],
  [loadYaml, '1: a\n"1": b', /^:2: the key "1" is repeated/],
  [loadYaml, "a: 1\nq: !important news", /^:2: Unresolved tag: !important/],
])("data that may not be what was meant gets one warning: %#", async (load, content, message) => {
  expect((await loaded(load, content)).warnings).toEqual([expect.stringMatching(message)]);
});

test.each([
  [loadJsonl, '{"id":"a"}\n{"id":"b","answer":9007199254740993}', ":2: the number 9007199254740993 is read as"],
  [loadJsonl, "1\n2\n-9007199254740993.0", ":3: the number"],
  [loadJson, '{\n"a": [1,\n1152921504606846976]}', ":3: the number"],
  [loadJson, "1e400", ":1: the number 1e400 is read as Infinity"],
  [loadJson, "[1e-400]", ":1: the number 1e-400 is read as 0"],
  [loadYaml, "- a: 1\n- a: 9007199254740993", ":2: the number"],
  [loadYaml, "9007199254740993: a", ":1: the number"],
  [loadYaml, "a: 0xFFFFFFFFFFFFFFFF", ":1: the number"],
])("a number that would become another is refused: %#", async (load, content, message) => {
  const refusal = { message: expect.stringContaining(message), remedy: expect.stringContaining("in quotes") };
  await expect(loaded(load, content)).rejects.toMatchObject(refusal);
});

test.each([
  [loadCsv, 'id,q\n1,"Dear Ann,\nthanks"\n2,"a\nb, c"\n'],
  [loadCsv, 'q\n"a\nb"\nTotal\n'],
  [loadCsv, "id,How old are you?,answer2\nsum,3,Add them.\ntotal,4,What is the total?\n"],
  [loadCsv, "id,answer\nsum,4\nmean,2\n"],
  [loadCsv, "id,q,hint\n1,a,x\n2,b,\n"],
  [loadCsv, "id,q,hint\n1,a,\n2,b,x\n3,c,\n"],
  [loadJsonl, '{"a":"9007199254740993","b":{"a":1}}\n{"a":9007199254740992}'],
  [loadJson, "[1.0, 1.50, -0, 0.0, 1e3, 1E+21, 1000000000000000000000000, 0.10000000000000001, 5e-324]"],
  [loadYaml, "a: [0x1F, 0o17, +1, .5, 1., .inf, .nan, 0, '007']\nb: &b {x: 1}\nc: {<<: *b, x: 2}"],
])("ordinary data gets no warning: %#", async (load, content) => {
  expect((await loaded(load, content)).warnings).toEqual([]);
});

test("no number that a program has written gets a warning", async () => {
  const random = seeded(3);
  const numbers = random.list(2000, 2000, () => random.next() * 10 ** random.pick([-300, -9, 0, 3, 15, 30, 300]));
  const text = numbers.flatMap((number) => [String(number), number.toExponential(16), number.toExponential(18)]);
  expect((await loaded(loadJson, `[${text.join()}]`)).warnings).toEqual([]);
});

test("a schema vouches for a header of numbers", async () => {
  const Row = z.object({ id: z.string(), 2024: z.string() });
  expect((await loaded(loadCsv, "id,2024\na,1\n", Row)).warnings).toEqual([]);
});

test("in tab-separated text with no quoting, quotes are text", async () => {
  const cells = ['"Hello" she said', '"open', "plain", 'size 5"'];
  const text = `id\tq\n${cells.map((q, id) => `${id}\t${q}\n`).join("")}`;
  expect(await loaded(loadCsv, text)).toEqual({ value: cells.map((q, id) => ({ id: `${id}`, q })), warnings: [] });
  await expect(loaded(loadCsv, 'id\tq\n1\t"a\nb\n')).rejects.toThrow(":2: quoted field unterminated");
});

test("each loader's file is an input, also when they load side by side", async () => {
  const names = ["loadCsv", "loadJson", "loadJsonl", "loadText", "loadYaml"];
  const text = `import * as loaders from "niceeval/loaders";
    await Promise.all(${JSON.stringify(names)}.map((name) => loaders[name](name + ".txt")));
    export default { test() {} };`;
  const data = Object.fromEntries(names.map((name) => [`${name}.txt`, "1"]));
  const { run, write } = suite({}, undefined, { "evals/e.eval.ts": text, ...data });
  await run("run");
  expect((await run("run --dry")).stdout).toContain("0 to run");
  for (const name of names) {
    write({ ...data, [`${name}.txt`]: "2" });
    expect((await run("run --dry")).stdout).toContain(`${name}.txt changed`);
  }
});

test("a run shows the warnings, also of a file that a test loads, and stops for an error", async () => {
  const { run, write } = suite(
    { a: 'await (await import("niceeval/loaders")).loadJson("twice.json"); (await t.send("a")).succeeded();' },
    undefined,
    {
      "twice.json": '{"a":1,"a":2}',
      "rows.csv": "id,q,points\na,x,1\nb,y,2\nTotal,,3\n",
      "rows.jsonl": '{"id":"a"}',
      "evals/f.eval.ts":
        source(`import { defineEvals } from "niceeval"; import { loadCsv, loadJsonl } from "niceeval/loaders";
      await loadJsonl("rows.jsonl");
      export default defineEvals(await loadCsv("rows.csv"), { id: "id" }, (row) => ({ test: async (t) => void (await t.send(row.q)).succeeded() }));`),
    },
  );
  const { output } = await run("run");
  expect(output).toMatch(/warning.*rows\.csv:4: .*Total/i);
  expect(output).toMatch(/warning.*twice\.json:1: /i);
  const listed = await run("list --json");
  expect([JSON.parse(listed.stdout).evals.length, listed.stderr]).toEqual([4, expect.stringContaining("rows.csv:4")]);

  write({ "rows.jsonl": '{"id":"a","answer":9007199254740993}' });
  expect((await run("run", { exit: 2 })).stderr).toMatch(/rows\.jsonl:1: .*in quotes/s);
});
