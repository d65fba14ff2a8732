import { defineEval } from "niceeval";

export default defineEval({
  description: "Refunds a recent order, after asking which",
  async test(t) {
    const first = await t.send("My kettle arrived broken.");
    first.usedNoTools();
    await t.send("It is order 7.");
    t.calledTool("refund", { input: { order: 7 } });
  },
});
