import { expect, test } from "vitest";
import { assertTurn } from "../../src/agents/turn-schema.ts";
import { dockerSandbox } from "../../src/entries/sandbox.ts";
import { assertEval, assertExperiment } from "../../src/project/validate.ts";
import { direct, sends, suite } from "../support/suites.ts";

const agent = { name: "a", kind: "remote", send() {} };

function said(assert, value) {
  const lines = [];
  try {
    assert(value, { file: "f.ts", warn: (message) => lines.push(message) });
  } catch ({ message, remedy }) {
    lines.push(`${message}. ${remedy}`);
  }
  return lines;
}

test("declared inputs, a maximum age and symbol keys get no warning", async () => {
  const marked = '[Symbol("mark")]: 1,';
  const experiment = direct({ agent: marked, keys: `inputs: ["env:A"], maxAgeMs: 1000, ${marked}` });
  const { output } = await suite({ a: [sends("hi"), `inputs: ["evals/**"], ${marked}`] }, experiment).run("run");
  expect(output).not.toContain("unknown key");
});

test.each([
  [{ agent, inputs: [""] }, 'f.ts: "inputs" is [""]. It must be an array of non-empty strings.'],
  [{ agent, maxAgeMs: 0 }, 'f.ts: "maxAgeMs" is 0. It must be a number above 0.'],
  [{ agent, labels: { a: true } }, 'f.ts: "labels.a" is true. It must be a string, or a number.'],
  [{ agent: { ...agent, name: undefined } }, 'f.ts: "agent.name" is missing. It must be a non-empty string.'],
  [{ agent: { ...agent, tracing: [] } }, 'f.ts: "agent.tracing" is []. It must be an object.'],
  [{ agent: { ...agent, modle: "m" } }, 'f.ts: unknown key "agent.modle" is ignored. Did you mean "model"?'],
])("an experiment's mistake is named: %#", (experiment, message) => {
  expect(said(assertExperiment, experiment)).toEqual([message]);
});

test("a required key may be inherited, but not missing", () => {
  expect(said(assertEval, Object.create({ test() {} }))).toEqual([]);
  expect(said(assertEval, {})).toEqual(['f.ts: "test" is missing. It must be a function.']);
});

test("options and turns are held to their schemas", () => {
  expect(() => dockerSandbox({ netwrok: "none" })).toThrow('dockerSandbox() has no option "netwrok"');
  expect(() => dockerSandbox({ env: { A: 1 } })).toThrow("dockerSandbox(): env must be an object of strings");
  const turn = (event) => () => assertTurn({ status: "completed", events: [event], extra: 1 }, "a");
  expect(turn({ type: "thinking", text: "", extra: 1 })).not.toThrow();
  expect(turn({ type: "action.called", callId: "1" })).toThrow('must be an event with text in "name"');
});
