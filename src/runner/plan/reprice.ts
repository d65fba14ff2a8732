import { agentCostOf, type AssertionResult, type AttemptInputs, type StoredResult } from "../../core/result.ts";
import { sumKnown, type Usage } from "../../core/usage.ts";
import { estimateCost, priceTurns } from "../../o11y/cost.ts";
import { asItRan } from "../../results/tally.ts";
import { resultOf } from "../../scoring/evaluate.ts";
import type { PricedTurn } from "../../scoring/scope.ts";
import { scopedChecks } from "../../scoring/scoped-checks.ts";
import { decideVerdict, factsOf } from "../../scoring/verdict.ts";
import type { Experiment } from "../experiment.ts";
import type { InputSources } from "./inputs.ts";
import type { Earlier } from "./plan.ts";

/** The result with its costs and `maxCost` worked out again from the stored usage. Undefined where that cannot be done. */
export async function repriced(
  { stored, result }: Pick<Earlier, "stored" | "result">,
  { model, agent }: Experiment,
  { prices }: AttemptInputs,
  { config: { pricing }, strict }: InputSources,
): Promise<StoredResult | undefined> {
  const { usage } = asItRan(result);
  const turns: PricedTurn[] = (usage && (await stored.turns())) ?? [];
  await priceTurns(turns, model, pricing);
  const costUSD = sumKnown(turns.map((turn) => turn.costUSD));
  const isSameCost = costUSD === agentCostOf(asItRan(result));
  // The first release did not store which turns a `maxCost` was about.
  const isLimitLost = result.assertions.some(({ name, costLimit }) => name.startsWith("maxCost(") && !costLimit);
  if ((usage && turns.length === 0) || (isLimitLost && !isSameCost)) return undefined;

  async function priced<Call extends { model: string; usage?: Usage }>(call: Call): Promise<Call> {
    return {
      ...call,
      costUSD: call.usage && (call.usage.costUSD ?? (await estimateCost(call.model, call.usage, pricing))),
    };
  }

  async function again(assertion: AssertionResult): Promise<AssertionResult> {
    const { costLimit, judge } = assertion;
    if (judge?.usage) return { ...assertion, judge: await priced(judge) };
    if (!costLimit || isSameCost) return assertion;
    const scope = {
      turns: turns.filter(({ label }) => costLimit.turns.includes(label)),
      events: [],
      declared: agent.coverage,
    };
    return resultOf(
      assertion,
      await scopedChecks
        .maxCost(costLimit.usd)(() => scope)
        .evaluate(),
    );
  }

  const userSteps = result.userSteps && (await Promise.all(result.userSteps.map(priced)));
  const assertions = await Promise.all(result.assertions.map(again));
  const { verdict, error, laterError } = isSameCost
    ? result
    : decideVerdict({ ...factsOf(result), assertions, strict });
  return {
    ...result,
    ...(result.original ? { original: { ...result.original, costUSD } } : { estimatedCostUSD: costUSD }),
    verdict,
    error,
    laterError,
    assertions,
    judgeCostUSD: sumKnown(assertions.map(({ judge }) => judge?.costUSD)),
    userSteps,
    userCostUSD: result.original ? undefined : sumKnown(userSteps?.map((step) => step.costUSD) ?? []),
    inputs: result.inputs && { ...result.inputs, prices },
  };
}
