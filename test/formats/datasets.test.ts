import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify as toYaml } from "yaml";
import { z } from "zod";
import { defineEvals } from "../../src/entries/index.ts";
import { loadCsv, loadJson, loadJsonl, loadText, loadYaml } from "../../src/entries/loaders.ts";
import { scratch } from "../support/project.ts";
import { seeded } from "../support/random.ts";
import { source, suite } from "../support/suites.ts";

function file(content, dir = scratch()) {
  writeFileSync(join(dir, "data"), content);
  return join(dir, "data");
}

const PIECES = [
  "007",
  "1e3",
  "a",
  "two words",
  ",",
  ";",
  "\t",
  '"',
  "\n",
  "\n\n",
  " ",
  "é",
  "日本",
  "=1",
  "null",
  "#",
  "|",
];

function randomRows(random) {
  const columns = random.list(2, 5, (index) => `${random.pick(["id", "the question", "größe"])}${index}`);
  const cell = (at) => (at === 0 ? "x" : "") + random.list(0, 4, () => random.pick(PIECES)).join("");
  return { columns, rows: random.list(1, 15, () => Object.fromEntries(columns.map((name, at) => [name, cell(at)]))) };
}

function asCell(text, delimiter, quoted) {
  return (quoted && text) || /["\n]/.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
}

function asSaved(random, text) {
  const ended = random.pick([text, `${text}\n`, `${text}\n\n`]);
  return random.pick(["", "\ufeff"]) + ended.replaceAll("\n", random.pick(["\n", "\r\n"]));
}

test("every ordinary spelling of a table gives the same rows", async () => {
  const [random, dir] = [seeded(7), scratch()];
  for (let round = 0; round < 500; round++) {
    const { columns, rows } = randomRows(random);
    const [delimiter, quoted, pad, spare] = [
      [",", ";", "\t"],
      [true, false],
      ["", " "],
      [[], ["", ""]],
    ].map(random.pick);
    const blanks = () => random.pick([[], [], [""], ["  "], [delimiter.repeat(columns.length - 1 + spare.length)]]);
    const lines = [columns.map((name) => pad + name + pad), ...rows.map(Object.values)].flatMap((cells) => [
      ...blanks(),
      [...cells, ...spare].map((cell) => asCell(cell, delimiter, quoted)).join(delimiter),
    ]);
    const text = asSaved(random, lines.join("\n"));
    expect(await loadCsv(file(text, dir)), JSON.stringify(text)).toEqual(rows);
  }
});

test("JSON, JSON Lines and YAML give the same rows, however they were saved", async () => {
  const [random, dir] = [seeded(8), scratch()];
  for (let round = 0; round < 100; round++) {
    const { rows } = randomRows(random);
    const lines = rows.map((row) => JSON.stringify(row)).join(random.pick(["\n", "\n\n", " \n \n"]));
    expect(await loadJsonl(file(asSaved(random, lines), dir))).toEqual(rows);
    expect(await loadJson(file(asSaved(random, JSON.stringify(rows, null, 2)), dir))).toEqual(rows);
    expect(await loadYaml(file(asSaved(random, toYaml(rows, { blockQuote: false })), dir))).toEqual(rows);
  }
  expect(await loadText(file("\ufeffa\r\nb"))).toBe("a\nb");
});

const Row = z.object({ id: z.string(), maxCost: z.coerce.number().optional() });

test("a schema converts cells, and takes a column in any letter case", async () => {
  expect(await loadCsv(file("ID;Max Cost\n007;1e3"), Row)).toEqual([{ id: "007", maxCost: 1000 }]);
  expect(await loadCsv(file("question\nwhy\na; b\n"))).toEqual([{ question: "why" }, { question: "a; b" }]);
  expect(await loadCsv(file("id,q\n1, a\n"))).toEqual([{ id: "1", q: " a" }]);
  for (const schema of [Row, z.array(Row)])
    expect(await loadJson(file('[{ "id": "a", "maxCost": "2" }]'), schema)).toEqual([{ id: "a", maxCost: 2 }]);
  expect(await loadYaml(file("id: a"), Row)).toEqual({ id: "a" });
});

test.each([
  [loadCsv, "My cases\nid,q\n1,a\n", ':2: this row has 2 cells, but the header, line 1 ("My cases"), has 1'],
  [loadCsv, "My cases\n\nid;q\n1;a\n", ":3: this row has 2 cells"],
  [loadCsv, "My cases,\nid,q\n1,a\n", ":1: column 2 has no name"],
  [loadCsv, "id,q,id\n1,a,2\n", ':1: the header repeats the column "id"'],
  [loadCsv, "id,q\n1,a\nid,q\n2,b\n", ":3: the header is repeated"],
  [loadCsv, 'id,q\n1,"a\nb"\n\n2\n', ":5: this row has 1 cell"],
  [loadCsv, 'id,q\n1,a\n2,"b\n3,c\n', ":3: quoted field unterminated"],
  [loadCsv, 'id,maxCost\n"a\n",1\nb,much\n', ":4: this does not fit the schema: maxCost"],
  [loadCsv, Buffer.from("id,q\n1,caf\xe9\n", "latin1"), ":2: this is not UTF-8"],
  [loadCsv, Buffer.from("id,q\n", "utf16le"), ":1: this is not UTF-8"],
  [loadCsv, "\n", ": it is empty"],
  [loadJsonl, "", ": it is empty"],
  [loadJsonl, '{"id":"a"}\n\n{"id":\n', ":3: this is not JSON"],
  [loadJsonl, '{"id":"a"}\n\n{"id":2}\n', ":3: this does not fit the schema: id"],
  [loadJson, '[\n{"id":"a"},\n{"id":b}\n]', ":3: this is not JSON"],
  [loadJson, '[\n{"id":"a"},\n{}\n]', ":3: this does not fit the schema: id"],
  [loadYaml, "- id: a\n- id: b\n  id: c\n", ":3: Map keys must be unique"],
  [loadYaml, "- id: a\n- maxCost: 1\n  id: 007\n", ":3: this does not fit the schema: id"],
])("a flaw is named by file, line and cause: %#", async (load, content, message) => {
  const path = file(content);
  await expect(load(path, Row)).rejects.toThrow(path + message);
});

test.each([
  'id, q, a\n1, "Hello, ""you""", Paris\n2, " two,\n lines",\n',
  'id , q , a\n1 ,   "Hello, ""you""" , Paris \n2," two,\n lines", \n',
  '\n"id"; "q"; "a"\n"1"; "Hello, ""you"""; "Paris"\n\n2; " two,\n lines"; ""',
  'sep=;\r\nid;q;a\r\n1;"Hello, ""you""";Paris\r\n2;" two,\n lines";\r\n',
])("a table that is typed with spaces, or declares its separator, gives clean rows: %#", async (text) => {
  expect(await loadCsv(file(text))).toEqual([
    { id: "1", q: 'Hello, "you"', a: "Paris" },
    { id: "2", q: " two,\n lines", a: "" },
  ]);
});

test("a column's name may hold another separator", async () => {
  for (const q of ["Why", "Hello, you"])
    expect(await loadCsv(file(`id;Question, long\n1;${q}\n`))).toEqual([{ id: "1", "Question, long": q }]);
  expect(await loadCsv(file("id,a;b\n1,c\n"))).toEqual([{ id: "1", "a;b": "c" }]);
  expect(await loadCsv(file('id,"a;b"\n1,"c;d"\n'))).toEqual([{ id: "1", "a;b": "c;d" }]);
});

test.each([
  [loadCsv, ",id,q\n0,a,b\n", /no name in the header\nName the column.*index=False/],
  [loadCsv, 'id,q\n1, "a, b"\n', /space before the opening quote/],
  [loadCsv, "sep=;\nid;q\n1\n", /:3: this row has 1 cell/],
  [loadYaml, "- id: a\n\tq: b\n", /Indent with spaces/],
  [loadYaml, "- q: Translate: hello\n", /quote text that holds ": "/],
  [loadJsonl, '{"id":1234567890123456789}', /data:1: the number 1234567890123456789 .*\nPut it in quotes/],
  [loadJsonl, '{"id":1e21}', /data:1 has an id .* lost digits\nPut it in quotes/],
  [loadYaml, "- id: 1.10", /item 1 of the list from .*\nPut it in quotes/],
  [loadCsv, 'id,q\na,"b\nc"\n\na,d\n', /data:5 repeats the id "a" of .*data:2\n/],
  [loadYaml, "cases: [{ id: a }]", /an object with the keys \[cases\]\n.*data\.cases/],
  [loadYaml, "# none yet", /got null\nCheck that the file holds a list/],
  [() => ({ rows: Promise.resolve([]) }), "", /got a promise\nPut `await`/],
])("a dataset that cannot become evals gets its own remedy: %#", async (load, content, message) => {
  const define = async () => {
    const data = await load(file(content));
    defineEvals(data?.rows ?? data, { id: "id" }, () => ({ test() {} }));
  };
  expect(await define().catch((error) => `${error.message}\n${error.remedy}`)).toMatch(message);
});

test("a file past the limit is refused unread", async () => {
  const path = file("");
  truncateSync(path, 300 * 2 ** 20);
  await expect(loadCsv(path)).rejects.toThrow("larger than 256 MiB");
});

test("defineEvals refuses a repeated or missing id", () => {
  const define = (rows) => () => defineEvals(rows, { id: "id" }, () => ({ test() {} }));
  expect(define([{ id: 1 }, { id: "1" }])).toThrow('row 2 repeats the id "1" of row 1');
  expect(define([{ id: "a" }, { ID: "b" }])).toThrow('row 2 has no id in "id"');
});

test("an edit reruns only the evals that its data reaches", async () => {
  const { report, write, logged } = suite({}, undefined, {
    "rows.csv": "id,q\nset/a,one\nb,two\n",
    "more.yaml": "greeting: hi\ncases: [{ id: c }, { id: d }]",
    "evals/e.eval.ts":
      source(`import { defineEvals } from "niceeval"; import { loadCsv, loadYaml } from "niceeval/loaders";
      export default defineEvals(await loadCsv("rows.csv"), { id: "id" }, (row) => ({ test: async (t) => void (await t.send(row.q)).succeeded() }));`),
    "evals/f.eval.ts": source(`import { defineEvals } from "niceeval"; import { loadYaml } from "niceeval/loaders";
      const { greeting, cases } = await loadYaml("more.yaml");
      export default defineEvals(cases, { id: (row) => row.id }, (row) => ({ test: async (t) => void (await t.send(greeting + row.id)).succeeded() }));`),
  });
  expect((await report()).results.map(({ id }) => id).sort()).toEqual(["e/b", "e/set/a", "f/c", "f/d"]);
  write({
    "rows.csv": "\ufeffq;id\r\nnew;z\r\none;set/a\r\nTWO;b",
    "more.yaml": "greeting: hi\ncases: [{ id: c }, { id: d, x: 1 }]",
  });
  await report();
  expect(logged().slice(4).sort()).toEqual(["TWO", "hid", "new"]);
  write({ "more.yaml": "greeting: ho\ncases: [{ id: c }, { id: d, x: 1 }]" });
  await report();
  expect(logged().slice(7).sort()).toEqual(["hoc", "hod"]);
});

test("a loaded file outside the project is an input too", async () => {
  const path = file("one");
  const body = `const { loadText } = await import("niceeval/loaders"); (await t.send(await loadText(${JSON.stringify(path)}))).succeeded();`;
  const { report, logged } = suite({ a: body });
  await report();
  await report();
  writeFileSync(path, "two");
  await report();
  expect(logged()).toEqual(["one", "two"]);
});
