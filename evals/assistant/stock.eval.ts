import { defineEval, type StreamEvent } from "niceeval";
import { includes } from "niceeval/expect";

const STOCK: Record<string, number> = { bolts: 120, washers: 35 };

export default defineEval({
  description: "Looks a fact up with a tool, and follows up on it",
  tags: ["tools"],
  async test(t) {
    const rows = Object.entries(STOCK).map(([item, count]) => `${item},${count}\n`);
    await t.sandbox.writeFiles({ "stock.csv": rows.join("") });

    const first = await t.send("How many bolts are in stock.csv?");
    first.calledTool("shell", { input: { command: /stock\.csv/ } });
    t.check(first.message, includes("120"));

    const second = await t.send("And washers?");
    t.check(second.message, includes("35"));

    t.noFailedActions();
    t.maxToolCalls(4);
  },
  solution({ text }) {
    const item = text.includes("bolts") ? "bolts" : "washers";
    const events: StreamEvent[] = [
      { type: "action.called", callId: item, name: "shell", tool: "shell", input: { command: "cat stock.csv" } },
      { type: "message", role: "assistant", text: `${STOCK[item]}` },
    ];
    return { events };
  },
});
