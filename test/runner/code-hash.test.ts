import { describe, expect, test, vi } from "vitest";
import { compileNow } from "../../src/project/compile.ts";
import { ModuleSource } from "../../src/project/module-source.ts";

const sourceOf = (text, path = "/project/x.ts") =>
  new ModuleSource(path, path.endsWith(".ts") ? compileNow(path, text) : text);
const hashOf = (text, kind, definition = {}) => sourceOf(text).inputsAs(kind && { kind, definition }).hash;

describe("the hash of code", () => {
  test.each([
    ["comments", "const a = 1;", "// one\nconst /* the */ a = 1; /*! legal */"],
    ["line ends", "f(`a\nb`);\ng();", "f(`a\r\nb`);\r\ng();"],
    ["layout and quotes", `f({ a: a, b: "x" }, (1 + 2));`, `f(\n  { a, 'b': 'x', },\n  1 + 2,\n)`],
    ["the spelling of a number", "f(1000)", "f(1_000)"],
    ["types", "const a = f();", "type A = 1; const a: A = f() as A;"],
  ])("ignores %s", (_, before, after) => expect(hashOf(after)).toBe(hashOf(before)));

  test.each([
    ['f("a // b")', 'f("a // c")'],
    ["f(`a  b`)", "f(`a b`)"],
    ["f(/a/)", "f(/a/i)"],
    ["f(1)", 'f("1")'],
    ["f(1n)", "f(1)"],
    ["f(null)", 'f("null")'],
    ["f({ a })", "f({ [a]: a })"],
    ["function f() { return\n1 }", "function f() { return 1 }"],
  ])("tells %s from %s", (before, after) => expect(hashOf(after)).not.toBe(hashOf(before)));

  test("of JavaScript and JSON ignores layout too", () => {
    const same = (path, ...texts) => new Set(texts.map((text) => sourceOf(text, path).inputs().hash)).size === 1;
    expect(same("/a.cjs", "module.exports=1;return", "// x\r\nmodule.exports = 1;\r\nreturn;")).toBe(true);
    expect([same("/a.json", '{"a":1}', '{\r\n "a": 1 }'), same("/a.json", "[1]", "[2]")]).toEqual([true, false]);
  });
});

describe("an experiment's settings", () => {
  test.each([
    "export default { agent,KEYS };",
    "const x: ExperimentDef = { agent,KEYS }; export default x;",
    "const x = { agent,KEYS }; export default defineExperiment(x);",
    "export default defineExperiment({ agent: make(`}${a}`, /[{]/, '{'),KEYS });",
  ])("are left out of %s", (template) => {
    const keys = 'runs: 2 + 1, budget: 5, evals: (id) => id > "a", labels: { team: "evals" }, timeoutMs: 9';
    expect(hashOf(template.replace("KEYS", keys), "experiment")).toBe(
      hashOf(template.replace("KEYS", ""), "experiment"),
    );
  });

  test.each([
    ["const variant = { budget: N }; export default { ...variant, agent: make(variant) };"],
    ["const x = { agent: make(() => x.budget), budget: N }; export default x;"],
    ["export default { agent: make({ labels: { team: N } }) };"],
    ["export default { agent: make({ budget: N }), budget: 5 };"],
    ["export default make({ budget: N });"],
    ["export default { ...make({ budget: N }), agent };"],
    ["export default make({ runs: N, send: (options) => options.runs });"],
  ])("stay where they may reach the agent: %s", (template) => {
    const at = (n) => hashOf(template.replace("N", n), "experiment", { budget: n, runs: n });
    expect(at(1)).not.toBe(at(2));
  });

  test("take a constant with them that nothing else uses", () => {
    const at = (rest, n) =>
      hashOf(`const RUNS = Number(process.env.RUNS ?? ${n}); export default { runs: RUNS, ${rest} };`, "experiment");
    expect([at("agent", 1) === at("agent", 2), at("agent: make(RUNS)", 1) === at("agent: make(RUNS)", 2)]).toEqual([
      true,
      false,
    ]);
  });

  test("of an eval are not looked for in its data", () => {
    const at = (judge) => hashOf(`export default [{ test: "npm test", judge: "${judge}" }].map(toEval);`, "eval");
    expect(at("a")).not.toBe(at("b"));
  });

  test("runs may be raised in a call to the user's own function", () => {
    const at = (runs) => hashOf(`export default make({ agent, runs: ${runs} });`, "experiment", { runs });
    expect(at(1)).toBe(at(2));
  });
});

test.each([
  "process.env.WANTED",
  'process.env["WANTED"]',
  "process.env?.WANTED",
  "globalThis.process.env[`WANTED`]",
  "const { WANTED: renamed = 1 } = process.env",
  "const e = process.env; f(() => e.WANTED)",
  "const e = { ...process.env }; f(e.WANTED)",
  "const { env: { WANTED } } = process",
  "const { env: e } = process; f(e.WANTED)",
  'import { env as e } from "node:process"; f(e.WANTED)',
  'import { requireEnv as need } from "niceeval"; need("WANTED")',
  'getEnv("WANTED")',
  "z.object({ WANTED: z.string() }).parse(process.env)",
  "process.env.ASSIGNED = process.env.WANTED",
  '"WANTED" in process.env',
])("finds the variable in %s", (text) => {
  vi.stubEnv("WANTED", "1");
  expect(Object.keys(sourceOf(`${text}; f("process.env.QUOTED"); // process.env.NOTED`).inputs().named)).toEqual([
    "env:WANTED",
  ]);
  vi.unstubAllEnvs();
});

test.each([
  [true, "let c; export const get = () => (c ??= read());"],
  [true, "const all = new Map(); export function get(k) { all.set(k, read(k)); }"],
  [true, "export class Store { get() { return (this.text ??= read()); } }"],
  [true, "export function once(f) { let v; return () => (v ??= f()); }"],
  [false, "export function all(xs) { const out = []; xs.forEach((x) => out.push(read(x))); return out; }"],
  [false, "export const get = (name) => read(name);"],
  [false, "export default { async test(t) { const seen = []; let n; list.forEach((x) => seen.push((n = x))); } };"],
])("whether a module can cache what it reads is %s for %s", (expected, text) =>
  expect(sourceOf(text).keepsState()).toBe(expected),
);
