import { join } from "node:path";
import { sha256 } from "../../src/core/hash.ts";
import { openSnapshot } from "../../src/results/snapshot-writer.ts";

export const sample = join(import.meta.dirname, "../fixtures/results-0.6");
export const noEvidence = { events: [], turns: [], sources: [] };

const error = (blame) => ({
  verdict: "errored",
  error: { code: "broke", message: "it broke", phase: "agent.run", blame },
});
const failure = { name: "equals(2)", severity: "gate", outcome: "failed", score: 0, expected: "2", received: "3" };

/** Passed, failed, skipped, the agent's error, and the infrastructure's. */
const MARKS = {
  P: { verdict: "passed" },
  F: { verdict: "failed", assertions: [failure] },
  S: { verdict: "skipped" },
  A: error("agent"),
  E: error("infrastructure"),
};

export function result(id, attempt, mark, more = {}) {
  return { id, attempt, durationMs: 10, assertions: [], fingerprint: "f1", ...MARKS[mark], ...more };
}

/** `evals` maps an id to one mark for each attempt, such as "PPF". A "." is an attempt with no result. */
export function results(evals, more = {}) {
  return Object.entries(evals).flatMap(([id, marks]) =>
    marks.split("").flatMap((mark, attempt) => (mark === "." ? [] : [result(id, attempt, mark, more)])),
  );
}

export function suite(count, marksOf) {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`e${index}`, marksOf(index)]));
}

let clock = Date.parse("2026-01-01T00:00:00Z");

/** Opens a snapshot that is newer than every earlier one. */
export function begin(root, experimentId = "x", experiment = {}) {
  const startedAt = new Date((clock += 1000)).toISOString();
  const plan = { runs: 1, earlyExit: false, selectedEvalIds: [], ...experiment };
  return openSnapshot(root, { experimentId, agent: "bot", startedAt, experiment: plan });
}

export function store(root, experimentId, evals, { each = {}, finish = true, ...experiment } = {}) {
  const runs = Math.max(...Object.values(evals).map((marks) => marks.length));
  const writer = begin(root, experimentId, { runs, selectedEvalIds: Object.keys(evals), ...experiment });
  const stored = results(evals, each).map((one) => writer.write(one, noEvidence));
  if (finish) writer.finish();
  return { dir: writer.dir, stored };
}

export function version(content, mode = 0o644, kind = "file") {
  const bytes = Buffer.from(content);
  return { kind, mode, size: bytes.length, sha256: sha256(bytes), bytes };
}

/** The evidence of one turn in which the user says "go". */
export function oneTurn(events, more = {}) {
  const turn = { label: "s1/t1", input: { text: "go" }, status: "completed", events, ...more };
  return { ...noEvidence, events: [{ type: "message", role: "user", text: "go" }, ...events], turns: [turn] };
}

export const says = (text) => ({ type: "message", role: "assistant", text });
