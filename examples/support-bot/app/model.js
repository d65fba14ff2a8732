// A scripted stand-in for a language model, so that the example needs no key.

const REFUND_DAYS = 30;

/** Either `{ text }` to say, or the `{ name, input }` of a tool to call. */
export function nextStep(history) {
  const last = history.at(-1);
  if (last.role === "user") {
    const order = Number(/\d+/.exec(last.text)?.[0]);
    return order ? { name: "find_order", input: { order } } : { text: "Which order is this about?" };
  }
  if (last.name === "refund") return { text: `Order ${last.input.order} is refunded.` };
  if (!last.output) return { text: "I cannot find that order." };
  if (last.output.daysOld > REFUND_DAYS) return { text: `Sorry, refunds end after ${REFUND_DAYS} days.` };
  return { name: "refund", input: last.input };
}
