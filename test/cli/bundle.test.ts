import { rolldown } from "rolldown";
import { expect, test } from "vitest";
import { quickSpreads } from "../../scripts/quick-spreads.js";

const SOURCE = `export default (a) => [
  { ...a, b: 1, c: { ...a, x: 2, y: 3 } },
  { first: 0, ...a, get d() { return this.first; }, e: 5 },
  { ...a, __proto__: { inherited: true }, f: 6 },
];`;

test("the rewrite of spreads reaches the bundle, and changes no object", async () => {
  const source = { name: "source", resolveId: (id) => id, load: () => SOURCE };
  const bundle = await rolldown({ input: "source.js", plugins: [source, quickSpreads()] });
  const [{ code }] = (await bundle.generate()).output;
  expect([code.match(/\.\.\.null/g).length, code.match(/\.\.\.\{/g).length]).toEqual([3, 2]);

  const { default: build } = await import(`data:text/javascript,${encodeURIComponent(code)}`);
  const [plain, withGetter, withPrototype] = build({ x: 1, first: 4 });
  expect(JSON.stringify(plain)).toBe('{"x":1,"first":4,"b":1,"c":{"x":2,"first":4,"y":3}}');
  expect([withGetter.d, withPrototype.inherited]).toEqual([4, true]);
});
