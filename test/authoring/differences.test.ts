import assert from "node:assert/strict";
import { expect, test } from "vitest";
import { changedPieces, counterpartsIn, piecesOfLine } from "../../src/core/line-changes.ts";
import { registerSecret } from "../../src/core/redact.ts";
import { failureAsserted } from "../../src/scoring/assertion-error.ts";
import { differencesOf } from "../../src/scoring/differences.ts";

const pad = "p".repeat(50);

test.each([
  [{ pad, a: { "b c": [1] } }, { pad, a: { "b c": [2] } }, [{ at: 'a["b c"][0]', expected: "1", received: "2" }]],
  [
    { pad, a: undefined },
    { pad, b: 1 },
    [
      { at: "a", expected: "undefined" },
      { at: "b", received: "1" },
    ],
  ],
  [
    [pad],
    [pad, 1],
    [
      { at: "length", expected: "1", received: "2" },
      { at: "[1]", received: "1" },
    ],
  ],
  [{ pad, a: new Set([1]) }, { pad, a: [1] }, [{ at: "a", expected: "Set(1) { 1 }", received: "[1]" }]],
  [
    `${pad}\nab`,
    `${pad}\nab `,
    [{ at: "line 2, column 3", expected: `…"${"p".repeat(27)}\\nab"`, received: `…"${"p".repeat(27)}\\nab "` }],
  ],
  ["short", "other", undefined],
  [pad, 1, undefined],
])("%j against %j", (expected, received, differences) => {
  expect(differencesOf(expected, received)).toEqual(differences);
});

test("there are ten at most, also in a value that holds itself", () => {
  const loop = (n) => {
    const value = { pad };
    return Object.assign(value, { self: value, n });
  };
  expect(differencesOf(loop(1), loop(2))).toHaveLength(10);
});

test("an excerpt holds no part of a secret", () => {
  const secret = "made-up-secret-0123456789-0123456789-0123456789";
  registerSecret(secret);
  expect(JSON.stringify(differencesOf(`${pad}${secret}a`, `${pad}${secret}b`))).toMatch(/^(?!.*0123).*\[redacted\]a/);
});

test("node:assert has them too", async () => {
  const error = await (async () => assert.deepEqual({ pad, n: 1 }, { pad, n: 2 }))().catch((thrown) => thrown);
  expect(failureAsserted(error).differences).toEqual([{ at: "n", expected: "2", received: "1" }]);
});

test("each change in a line is marked, and no character is split", () => {
  const changed = (a, b) =>
    changedPieces(a, b).map((side) => side.flatMap(({ kind, text }) => (kind === "changed" ? text : [])));
  expect(changed("x = 1, y = 2, z = 3", "x = 7, y = 2, z = 8")).toEqual([
    ["1", "3"],
    ["7", "8"],
  ]);
  expect(changed("a😀b", "a😁b")).toEqual([["😀"], ["😁"]]);
});

test("lines are paired within one change, and marked only if they are alike", () => {
  const patch = ["@@", "-a", "-b", "\\ No newline", "+c", " d", "+e", "-f", "+g"];
  expect([...counterpartsIn(patch)].filter(([from, to]) => from < to)).toEqual([
    [1, 4],
    [7, 8],
  ]);
  expect(piecesOfLine("+return total;", "-import fs from 'fs'")).toBeUndefined();
});
