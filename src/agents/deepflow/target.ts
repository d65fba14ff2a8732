import { UsageError } from "../../core/errors.ts";

/** The program for use inside a DeepFlow task, and its operator's form, with the variable that holds each one's address. */
export const ADDRESS_VARIABLES = { "df-agentrt": "MULTICA_SERVER_URL", agentrt: "AGENTRT_ADDR" } as const;

export interface Target {
  program: keyof typeof ADDRESS_VARIABLES;
  address: string;
}

/** `agentrt` has a default address, but work that costs money goes only where the user has said. */
export function targetOf(address: string | undefined): Target | undefined {
  const { MULTICA_SERVER_URL: inTask, AGENTRT_ADDR: outside } = process.env;
  const chosen = address || inTask || outside;
  return chosen ? { program: inTask ? "df-agentrt" : "agentrt", address: chosen } : undefined;
}

export function findTarget(address: string | undefined): Target {
  const target = targetOf(address);
  if (target) return target;
  const remedy = "Set AGENTRT_ADDR or pass address. Inside a DeepFlow task, MULTICA_SERVER_URL is set for you.";
  throw new UsageError("DeepFlow's agent runtime has no address", remedy);
}
