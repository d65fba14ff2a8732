const ORDERS = { 7: { item: "kettle", daysOld: 3 }, 8: { item: "lamp", daysOld: 45 } };

export const tools = {
  find_order: ({ order }) => ORDERS[order] ?? null,
  refund: ({ order }) => ({ refunded: order }),
};
