import { judgeOn, type Judge, type Subject } from "../scoring/judge/index.ts";
import type { EvalHost } from "./host.ts";

export function judgeHandle({ sandbox, recording }: EvalHost, subject: Omit<Subject, "readFile">): Judge {
  const readFile = async (path: string): Promise<string | undefined> =>
    (await sandbox?.fileExists(path)) ? sandbox?.readFile(path) : undefined;
  return judgeOn({ ...subject, readFile }, (check) => recording.record(check));
}
