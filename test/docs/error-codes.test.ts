import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "acorn";
import { transformSync } from "esbuild";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { blameFor } from "../../src/scoring/blame.ts";
import { repository } from "../support/project.ts";

/** Their `code` is of something else than an attempt or a run. */
const OTHER_KINDS = [
  "src/view",
  "src/results/library",
  "src/project/input-keys.ts",
  "src/runner/report/check-findings.ts",
];

/** A model service's diagnoses of one request, which become a failed turn or a judge's error, and the end of `sandbox restore`. */
const NEVER_SHOWN = ["invalid", "too-long", "filtered", "restored"];

/** Codes that the source puts together, as in `${role}-timeout`. */
const ofRoles = (names) => names.flatMap((name) => [`judge-${name}`, `user-${name}`]);
const COMPOSED = ofRoles([
  "timeout",
  "request-failed",
  "answer-invalid",
  "model-unresolved",
  "key-unresolved",
  "url-invalid",
]);

function collectNodes(value, nodes) {
  if (value?.type) nodes.push(value);
  if (value && typeof value === "object") for (const child of Object.values(value)) collectNodes(child, nodes);
  return nodes;
}

/** Every text that is given as a property or an argument named `code`. */
function codesInSource() {
  const nodes = globSync("src/**/*.ts", { cwd: repository, ignore: OTHER_KINDS }).flatMap((file) => {
    const { code } = transformSync(readFileSync(join(repository, file), "utf8"), { loader: "ts" });
    return collectNodes(parse(code, { ecmaVersion: "latest", sourceType: "module" }), []);
  });
  const [constants, takers] = [new Map(), []];
  for (const node of nodes) {
    const [name, value] = [(node.id ?? node.key)?.name, node.init ?? node.value];
    if (/^[A-Z_]+$/.test(name) && value?.type === "Literal") constants.set(name, value);
    const at = (node.params ?? value?.params ?? []).findIndex((param) => param.name === "code");
    if (name && at >= 0) takers.push([name, at]);
  }
  const textsOf = (node) => {
    if (node?.type === "ConditionalExpression") return [node.consequent, node.alternate].flatMap(textsOf);
    if (node?.type === "LogicalExpression" || node?.type === "AssignmentPattern") return textsOf(node.right);
    const { value } = constants.get(node?.name) ?? node ?? {};
    return /^[a-z][a-z-]+$/.test(typeof value === "string" ? value : "") ? [value] : [];
  };
  return nodes.flatMap((node) => {
    if (node.type === "Property" && node.key.name === "code") return textsOf(node.value);
    const called = node.callee?.name ?? node.callee?.property?.name;
    const texts = takers.flatMap(([name, at]) => (name === called ? textsOf(node.arguments[at]) : []));
    return called === "deepflowFault" ? texts.map((text) => `deepflow-${text}`) : texts;
  });
}

const rows = [...readFileSync(join(repository, "docs/errors.md"), "utf8").matchAll(/^\| (`.*?) \| (.*?) \|/gm)]
  .filter(([, first]) => !/^`(agent|eval|judge)`/.test(first))
  .flatMap(([, first, second]) =>
    first.match(/[a-z-]+/g).map((code) => ({ code, blame: /^`(\w+)`$/.exec(second)?.[1] })),
  );

test("the index has every code of the source, and no other", () => {
  const inSource = new Set([...codesInSource(), ...COMPOSED].filter((code) => !NEVER_SHOWN.includes(code)));
  expect(new Set(rows.map(({ code }) => code))).toEqual(inSource);
});

test("where it names one blame, the product gives that in some phase", () => {
  const blamesOf = (code) => ["eval.run", "agent.run"].map((phase) => blameFor({ code, phase }));
  expect(rows.filter(({ code, blame }) => blame && !blamesOf(code).includes(blame))).toEqual([]);
});
