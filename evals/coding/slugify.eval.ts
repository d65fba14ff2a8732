import { defineEval } from "niceeval";
import { commandSucceeded } from "niceeval/expect";

export default defineEval({
  description: "Mends a function, and is graded by tests that it never sees",
  tags: ["coding"],
  async test(t) {
    await t.sandbox.uploadDirectory("slugify/project");

    const turn = await t.send(
      "Fix slugify.js. A slug is the title's letters and digits in lower case, with one hyphen between words.",
    );
    turn.succeeded();
    t.sandbox.fileChanged("slugify.js");

    const tests = await t.verify(
      async (sandbox) => {
        await sandbox.uploadDirectory("slugify/hidden", "test");
        return sandbox.runCommand("node", ["--test", "test/slugify.test.js"], { timeoutMs: 60_000 });
      },
      { protect: ["test", "package.json"] },
    );
    t.check(tests, commandSucceeded());
  },
  async solution(_input, { sandbox }) {
    await sandbox.writeFiles({
      "slugify.js": 'export const slugify = (title) => (title.toLowerCase().match(/[a-z0-9]+/g) ?? []).join("-");\n',
    });
  },
});
