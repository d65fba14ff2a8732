import { defineEval } from "niceeval";

export default defineEval({
  description: "Refuses a refund after 30 days",
  async test(t) {
    const turn = await t.send("Please refund order 8.");
    turn.notCalledTool("refund");
    turn.messageIncludes("30 days");
  },
});
