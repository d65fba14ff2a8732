import { expect, test } from "vitest";
import { matchesEveryText } from "../../src/core/search.ts";
import { seeded } from "../support/random.ts";
import { call, expectOutcomes, played } from "../support/verdicts.ts";

test("which patterns match every text", () => {
  const always = [
    /.*/,
    /x*/,
    /a|/,
    /^/,
    /$/,
    /(yes)?/i,
    /^\s*/,
    /\s*$/,
    /^.*$/s,
    /^.*$/m,
    /^[\s\S]*$/,
    /[$]*/,
    /a{0,3}/g,
  ];
  const sometimes = [
    /^$/,
    /^\s*$/,
    /^.*$/,
    /^\.*$/s,
    /^[^<]*$/,
    /^(?!.*error)/s,
    /^.{0,9}$/s,
    /\B/,
    /$/y,
    /./,
    /(?<!a)$/,
  ];
  expect(always.filter((pattern) => !matchesEveryText(pattern))).toEqual([]);
  expect(sometimes.filter(matchesEveryText)).toEqual([]);
});

test("no pattern that misses some text is said to match every one", () => {
  const random = seeded(3);
  const pieces = String.raw`a a* b? .* . ^ $ | \b \B (?=a) (?!a) (?<!b) (^|a) (b|$) [^a]* [\s\S]* \n`.split(" ");
  const texts = ["", "a", "b", "ab", "ba", "\n", "a\nb", " ", "b\n\na"];
  for (let round = 0; round < 20_000; round++) {
    const pattern = new RegExp(
      random.list(1, 5, () => random.pick(pieces)).join(""),
      random.pick(["", "s", "m", "y", "u"]),
    );
    if (matchesEveryText(pattern))
      expect(
        texts.filter((text) => text.search(pattern) < 0),
        `${pattern}`,
      ).toEqual([]);
  }
});

test("an assertion that its own arguments make hold is an error", () =>
  expectOutcomes(played(call("1", "rm", { path: "a" })), {
    "unexpected-error eval": [
      't.check("a", includes(/x*/));',
      't.check("a", excludes(/.*/));',
      't.check("http://a", excludes("http://", { stripComments: true }));',
      "t.messageIncludes(/a|/);",
      "t.toolOrder([]);",
      "t.eventOrder([]);",
      "t.maxTokens(Infinity);",
      "t.maxCost(Infinity);",
      "t.maxToolCalls(Infinity);",
      "t.succeeded().gate(0);",
      't.check("a", similarity("b").gate(0));',
      't.check("a", similarity("b")).atLeast(0).gate();',
    ],
    passed: [
      't.check("", includes(/^$/)); t.check(" ", includes(/^\\s*$/));',
      't.check("a", similarity("b").atLeast(0)); t.usedNoTools().atLeast(0);',
      't.check(0, makeAssertion({ name: "margin", score: (n) => n })).gate(0);',
      't.calledTool("rm", { input: { path: /.*/, force: undefined } });',
    ],
    failed: ['t.calledTool("rm", { input: { force: /.*/ } });', 't.calledTool("rm", { input: { path: undefined } });'],
  }));
