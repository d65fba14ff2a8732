// What the judge and the simulated user share: the settings, a time limit that leaves out waits, and the cost.
import * as Effect from "effect/Effect";
import { Deadline } from "../../core/deadline.ts";
import type { Usage } from "../../core/usage.ts";
import type { Caller } from "../../models/client.ts";
import type { Endpoint } from "../../models/endpoint.ts";
import type { Diagnosis } from "../../models/failure.ts";
import type { Answered } from "../../models/structured.ts";
import { together, type Waiter } from "../../models/waiting.ts";
import { resolveEndpoint, type JudgeConfig } from "./settings.ts";

export interface JudgeTerms {
  config: JudgeConfig | undefined;
  /** For each question. A wait for the service does not count. */
  timeoutMs: number;
  price(model: string, usage: Usage): Promise<number | undefined>;
  waiter?: Waiter;
  warn?(code: string, message: string): void;
}

export interface Spending {
  model: string;
  usage?: Usage;
  costUSD?: number;
}

export interface Problem {
  code: string;
  problem: string;
  /** No further question can succeed. */
  isLasting?: boolean;
}

export type Role = "judge" | "user";

const NAMES: Record<Role, string> = { judge: "the judge", user: "the simulated user" };

/** By the code of a diagnosis. Any other is a request that failed. */
const CODES: Record<string, string> = {
  invalid: "answer-invalid",
  malformed: "answer-invalid",
  "cut-off": "answer-invalid",
};

/** Never fails. */
export function consult<Value>(
  terms: JudgeTerms,
  { role, model }: { role: Role; model: string | undefined },
  ask: (endpoint: Endpoint, caller: Caller) => Promise<Answered<Value>>,
): Effect.Effect<{ value: Value; spending: Spending } | (Problem & { spending?: Spending })> {
  const endpoint = resolveEndpoint(terms.config, model);
  if ("problem" in endpoint) {
    const { code, problem, remedy } = endpoint;
    return Effect.succeed({ code: code.replace("judge", role), problem: `${problem}. ${remedy}` });
  }
  const call = async (caller: Caller) => {
    const answer = await ask(endpoint, caller);
    const { usage } = answer;
    const costUSD = usage && (usage.costUSD ?? (await terms.price(endpoint.model, usage)));
    const spending = { model: endpoint.model, usage, costUSD };
    return "value" in answer
      ? { value: answer.value, spending }
      : { ...problemOf(role, answer.diagnosis, answer.message), spending };
  };
  const late = { code: `${role}-timeout`, problem: `${NAMES[role]} gave no answer within ${terms.timeoutMs} ms` };
  return Effect.flatMap(Deadline.make(terms.timeoutMs), (deadline) => {
    const waiter = together((_reason, lostMs) => deadline.pause(lostMs), terms.waiter);
    const calling = Effect.promise((signal) => call({ signal, waiter }));
    return deadline.counting(Effect.raceFirst(calling, Effect.as(deadline.expiry, late)));
  });
}

function problemOf(role: Role, diagnosis: Diagnosis, message: string): Problem {
  return {
    code: `${role}-${CODES[diagnosis.code] ?? "request-failed"}`,
    problem: `${NAMES[role]} ${diagnosis.advice}: ${message}`,
    isLasting: diagnosis.kind === "lasting",
  };
}
