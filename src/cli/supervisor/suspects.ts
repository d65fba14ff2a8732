import { listed } from "../../reporters/format.ts";
import type { Crash } from "./supervise.ts";
import type { InFlight } from "./monitor.ts";

/** The attempts whose eval's file is on a stuck worker's stack; failing that, all that were under way. */
export function suspectsOf({ stack, inFlight }: Crash): InFlight[] {
  const files = [...stack.matchAll(/\/evals\/(.+?)\.eval\.tsx?:/g)].map(([, base = ""]) => decodeURI(base));
  const onStack = inFlight.filter(({ evalId }) =>
    files.some((base) => evalId === base || evalId.startsWith(`${base}/`)),
  );
  return onStack.length > 0 ? onStack : inFlight;
}

export function describeCrash(crash: Crash): string {
  const ids = [...new Set(suspectsOf(crash).map(({ evalId }) => evalId))];
  const where = ids.length === 0 ? "" : `, in ${ids.length > 1 ? "one of " : ""}${listed(ids, 10)}`;
  return `the process that runs the evals ${crash.cause}${where}`;
}
