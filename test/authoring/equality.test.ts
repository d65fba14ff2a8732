import { createSecretKey } from "node:crypto";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { contains } from "../../src/core/search.ts";
import { deepEqual } from "../../src/scoring/deep-equal.ts";
import { call, expectOutcomes, played } from "../support/verdicts.ts";

class Private {
  id = 1;
  #value;
  constructor(value) {
    this.#value = value;
  }
  read() {
    return this.#value;
  }
}

const elsewhere = new WeakMap();
class Closed {
  constructor(value) {
    elsewhere.set(this, value);
  }
  read() {
    return elsewhere.get(this);
  }
}

class Tagged {
  constructor(value) {
    this.value = value;
  }
  get [Symbol.toStringTag]() {
    return this.#name("#1");
  }
  #name(suffix) {
    return `Tagged${suffix}`;
  }
}

const key = Symbol("key");

function form(value) {
  const data = new FormData();
  data.set("a", value);
  return data;
}

test.each(
  Object.entries({
    Number: (n) => Object(n),
    Boolean: (n) => Object(n === 1),
    BigInt: (n) => Object(BigInt(n)),
    String: (n) => Object(`${n}`),
    Date: (n) => new Date(n),
    Headers: (n) => new Headers({ a: `${n}` }),
    FormData: (n) => form(`${n}`),
    URL: (n) => new URL(`http://localhost/${n}`),
    URLSearchParams: (n) => new URLSearchParams({ a: `${n}` }),
    Buffer: (n) => Buffer.of(n),
    SharedArrayBuffer: (n) => new SharedArrayBuffer(n),
    cause: (n) => new Error("a", { cause: { n } }),
    AggregateError: (n) => new AggregateError([n]),
    "a symbol key": (n) => ({ [key]: n }),
    "a key of a list": (n) => Object.assign([], { n }),
    "objects as keys": (n) => new Map([[{ n }, 1]]),
    "a map of another realm": (n) => runInNewContext(`new Map([[1, ${n}]])`),
    "a class with a tag and a private method": (n) => new Tagged(n),
  }),
)("%s is compared by content", (_name, make) => {
  expect([deepEqual(make(1), make(1)), deepEqual(make(1), make(2))]).toEqual([true, false]);
});

test.each(
  Object.entries({
    "private fields": (n) => new Private(n),
    "inherited private fields": (n) => new (class extends Private {})(n),
    "state in a WeakMap": (n) => new Closed(n),
    Blob: (n) => new Blob([`${n}`]),
    File: (n) => new File([`${n}`], "a", { lastModified: 0 }),
    Response: (n) => new Response(`${n}`),
    Promise: (n) => Object.assign(Promise.resolve(n), { id: 1 }),
    WeakMap: (n) => new WeakMap([[Private, n]]),
    WeakRef: (n) => new WeakRef({ n }),
    iterator: (n) => [n].values(),
    generator: function* (n) {
      yield n;
    },
    KeyObject: (n) => createSecretKey(Buffer.of(n)),
    Intl: (n) => new Intl.NumberFormat("en", { minimumIntegerDigits: n }),
  }),
)("%s equals only itself", (_name, make) => {
  const value = make(1);
  expect([deepEqual([value], [value]), deepEqual([value], [make(2)]), deepEqual(value, {})]).toEqual([
    true,
    false,
    false,
  ]);
});

test("a failure says when contents cannot be seen", async () => {
  const hidden = "class Money { #n; constructor(n) { this.#n = n; } } t.check(new Money(1), equals(new Money(2)));";
  const results = await expectOutcomes("", {
    failed: [hidden],
    passed: [
      "t.check([Object.create(null), new (class {})(), new (class { a = 1; b() {} })()], equals([{}, {}, { a: 1 }]));",
    ],
  });
  expect(results[hidden].assertions[0].detail).toContain("The contents of Money cannot be seen");
});

const [composed, decomposed] = ["caf\u00e9 \ud55c", "cafe\u0301 \u1112\u1161\u11ab"];

test.each([
  ["composed", composed, decomposed],
  ["decomposed", decomposed, composed],
])("%s text matches the other form", async (_name, said, wanted) => {
  const turn = played(call("1", said, { [said]: [said] }), { type: "message", role: "assistant", text: said });
  await expectOutcomes(`${turn} const wanted = "${wanted}";`, {
    passed: [
      "t.check(t.reply, includes(wanted)); t.messageIncludes(wanted);",
      `t.check(t.reply, includes(/^${wanted}$/)); t.check(t.reply, includes(/^caf. .$/));`,
      "t.check(t.reply, equals(wanted)); t.check(t.reply, similarity(wanted).gate(1));",
      "t.check({ [t.reply]: new Set([t.reply]) }, equals({ [wanted]: new Set([wanted]) }));",
      "t.calledTool(wanted, { input: { [wanted]: [wanted] } });",
    ],
    failed: [
      "t.check(t.reply, excludes(wanted));",
      't.check(t.reply, includes("cafe"));',
      "t.check(t.reply, includes(/cafe/));",
      "t.notCalledTool(wanted, { input: { [wanted]: new RegExp(wanted) } });",
    ],
  });
});

test("a pattern keeps the code points that it names", () => {
  expect(contains(decomposed, /\u0301/)).toBe(true);
  expect(contains(composed, new RegExp("[\uf900-\ufaff]"))).toBe(false);
});
