import type { ModelPrice } from "@pydantic/genai-prices";
import type { Price, Pricing, Usage } from "../core/usage.ts";

const listPrices = new Map<string, Promise<ModelPrice | undefined>>();

/** US dollars at the user's price, or else the list price. Undefined for a model that neither knows. */
export async function estimateCost(
  model: string | undefined,
  usage: Usage,
  pricing: Pricing = {},
): Promise<number | undefined> {
  if (!model) return undefined;
  const price = overrideFor(model, pricing) ?? tierOf(await listPriceOf(model), usage);
  if (!price) return undefined;
  const { inputPerMTok, outputPerMTok, cacheReadPerMTok = inputPerMTok, cacheWritePerMTok = inputPerMTok } = price;
  const millionths =
    usage.inputTokens * inputPerMTok +
    usage.outputTokens * outputPerMTok +
    (usage.cacheReadTokens ?? 0) * cacheReadPerMTok +
    (usage.cacheWriteTokens ?? 0) * cacheWritePerMTok;
  return millionths / 1e6;
}

/** Gives each turn its cost: as reported, or else estimated. */
export async function priceTurns(
  turns: readonly { usage?: Usage; costUSD?: number }[],
  model: string | undefined,
  pricing: Pricing | undefined,
): Promise<void> {
  for (const turn of turns)
    turn.costUSD = turn.usage && (turn.usage.costUSD ?? (await estimateCost(model, turn.usage, pricing)));
}

function overrideFor(model: string, pricing: Pricing): Price | undefined {
  const key = [model, model.replace(/\/.*/, "/*")].find((name) => Object.hasOwn(pricing, name));
  return key === undefined ? undefined : pricing[key];
}

function listPriceOf(model: string): Promise<ModelPrice | undefined> {
  const price = listPrices.get(model) ?? lookUp(model);
  listPrices.set(model, price);
  return price;
}

async function lookUp(model: string): Promise<ModelPrice | undefined> {
  const { calcPrice } = await import("@pydantic/genai-prices");
  const [provider, ...rest] = model.split("/");
  const atProvider = rest.length > 0 ? calcPrice({}, rest.join("/"), { providerId: provider }) : null;
  return (atProvider ?? calcPrice({}, rest.at(-1) ?? model))?.model_price;
}

/** Long prompts cost more per token, request by request. A total over an unknown number of requests gets the base rate. */
function tierOf(prices: ModelPrice | undefined, usage: Usage): Price | undefined {
  const input = usage.inputTokens + (usage.cacheReadTokens ?? 0) + (usage.cacheWriteTokens ?? 0);
  const perRequest = usage.requests ? input / usage.requests : 0;
  const [inputPerMTok, outputPerMTok, cacheReadPerMTok, cacheWritePerMTok] = [
    prices?.input_mtok,
    prices?.output_mtok,
    prices?.cache_read_mtok,
    prices?.cache_write_mtok,
  ].map((rate) =>
    typeof rate === "object" ? (rate.tiers.findLast((tier) => perRequest > tier.start)?.price ?? rate.base) : rate,
  );
  if (inputPerMTok === undefined || outputPerMTok === undefined) return undefined;
  return { inputPerMTok, outputPerMTok, cacheReadPerMTok, cacheWritePerMTok };
}
