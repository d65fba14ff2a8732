import { expect, test } from "vitest";
import { suite } from "../support/suites.ts";

test("any assertion can be named", async () => {
  const { byName } = await suite({
    named: `t.succeeded().named("ends"); t.check(1, equals(1)).named("one").gate(); t.check(1, equals(1));
      await t.require("a", includes("a").named("has a").gate());`,
    blank: 't.check(1, equals(1)).named("");',
  }).report("run", { exit: 3 });
  expect(byName.named.assertions.map(({ name, named }) => [name, named])).toEqual([
    ["ends", true],
    ["one", true],
    ["equals(1)", undefined],
    ["has a", true],
  ]);
  expect(byName.blank.error).toMatchObject({ blame: "eval", message: expect.stringContaining("named()") });
});
