import { expect } from "vitest";
import { direct, suite } from "./suites.ts";

/** The agent's turn is the JSON that it is sent. */
export const puppet = direct({ send: 'return { status: "completed", events: [], ...JSON.parse(input.text) };' });

/** Code that has the puppet answer with these events. */
export const played = (...events) => `await t.send(${JSON.stringify(JSON.stringify({ events }))});`;

export const call = (callId, name, input = {}) => ({ type: "action.called", callId, name, input });
export const result = (callId, status, output) => ({ type: "action.result", callId, status, output });

/** The exit code of a run with these outcomes: verdicts, or errors that end in their blame. */
function exitFor(outcomes) {
  if (outcomes.some((outcome) => outcome === "failed" || outcome.endsWith(" agent"))) return 1;
  return outcomes.every((outcome) => outcome === "passed" || outcome === "skipped") ? 0 : 3;
}

/**
 * Runs each test body after `prefix`, and expects the outcome that it is listed under: a verdict, or an error's code and
 * blame. Resolves to the results by body.
 */
export async function expectOutcomes(prefix, table, experiment = puppet, files = {}) {
  const rows = Object.entries(table).flatMap(([outcome, bodies]) => bodies.map((body) => [body, outcome]));
  const tests = Object.fromEntries(rows.map(([body], index) => [index, prefix + body]));
  const { byName } = await suite(tests, experiment, files).report("run", { exit: exitFor(Object.keys(table)) });
  const outcomeOf = ({ verdict, error }) => (error ? `${error.code} ${error.blame}` : verdict);
  const byBody = (value) => Object.fromEntries(rows.map(([body], index) => [body, value(byName[index])]));
  expect(byBody(outcomeOf)).toEqual(Object.fromEntries(rows));
  return byBody((each) => each);
}
