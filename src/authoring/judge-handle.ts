import { judgeOn, type Judge, type Subject } from "../scoring/judge/index.ts";
import { needsSandbox, type EvalHost } from "./host.ts";
import type { PlayedTurn } from "./recording.ts";

export function judgeHandle(
  { sandbox, recording }: EvalHost,
  turns: readonly PlayedTurn[],
  subject: Pick<Subject, "material" | "isWholeAttempt">,
): Judge {
  const whole: Subject = {
    ...subject,
    scope: () => ({ ...recording.scopeOf(turns), turns }),
    readFile: async (path) => ((await sandbox?.fileExists(path)) ? sandbox?.readFile(path) : undefined),
    requireSandbox() {
      if (!sandbox) throw needsSandbox('a judge\'s include: ["diff"]');
    },
  };
  return judgeOn(whole, (check) => recording.record(check));
}
