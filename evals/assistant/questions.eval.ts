import { defineEvals } from "niceeval";
import { includes } from "niceeval/expect";
import { loadCsv } from "niceeval/loaders";

const rows = await loadCsv<{ item: string; count: string }>("evals/assistant/questions.csv");

export default defineEvals(rows, { id: "item" }, ({ item, count }) => ({
  description: `Looks up the stock of ${item}`,
  tags: ["dataset"],
  async test(t) {
    await t.sandbox.writeFiles({ "stock.csv": `nails,900\n${item},${count}\n` });
    const { message } = await t.send(`How many ${item} are in stock.csv?`);
    t.check(message, includes(count));
  },
  solution: () => ({ events: [{ type: "message", role: "assistant", text: count }] }),
}));
