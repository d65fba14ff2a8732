import { existsSync } from "node:fs";
import * as Schema from "effect/Schema";
import { Finite, Literals, optionalKey as optional, String as Text, Struct } from "effect/Schema";
import { messageOf, UsageError } from "../../core/errors.ts";
import { writeAtomically } from "../../core/files.ts";
import { hashValue } from "../../core/hash.ts";
import { compareText } from "../../core/json.ts";
import { redactDeep } from "../../core/redact.ts";
import type { JudgeQuestion } from "../../core/result.ts";
import { awaitClaim } from "../../results/claims.ts";
import { writingTo } from "../../results/disk.ts";
import { checker, Question } from "../../results/schemas.ts";
import type { StoredAttempt } from "../../results/stored-attempt.ts";
import { flaw, readText } from "../formats/text-file.ts";
import { counterpartsOf, isAboutLabelledWork, labelFor, type Judged, type Label } from "./label.ts";

/** In the project's root. One label on each line, in an order that does not depend on when they were made. */
export const LABELS_FILE = "niceeval.labels.jsonl";

const LOCK_WAIT_MS = 10_000;

const checkLabel = checker<Label>(
  Struct({
    eval: Text,
    assertion: Struct({ name: Text, nth: Schema.Int, of: Schema.Int }),
    label: Literals(["pass", "fail"]),
    note: optional(Text),
    attempt: Text,
    threshold: optional(Finite),
    evalVersion: Struct({ code: Text, files: optional(Schema.Record(Text, Text)) }),
    question: Question,
  }),
);

/** The same question on the same text is one case, in whichever attempt it was asked. */
export const caseKey = (evalId: string, name: string, question: JudgeQuestion): string =>
  [evalId, name, hashValue(redactDeep(question))].join("\0");

const caseOf = ({ eval: id, assertion, question }: Label): string => caseKey(id, assertion.name, question);

/** Whether a label is on this assertion and text, perhaps under an earlier wording. */
export function isLabelOn(label: Label, attempt: StoredAttempt, judged: Judged): boolean {
  const { result } = attempt;
  if (label.eval !== result.id) return false;
  if (caseOf(label) === caseKey(result.id, judged.name, judged.question)) return true;
  return (
    counterpartsOf(label, result).includes(judged) && isAboutLabelledWork(label, attempt, redactDeep(judged.question))
  );
}

/** A merge may leave a case twice. It then counts once, and must have one verdict. */
export function readLabels(): Label[] {
  const lines = existsSync(LABELS_FILE) ? readText(LABELS_FILE).split("\n") : [];
  const cases = new Map<string, { label: Label; line: number }>();
  for (const [at, text] of lines.entries()) {
    if (text.trim() === "") continue;
    const [label, line] = [parseLabel(text, at + 1), at + 1];
    const twin = cases.get(caseOf(label));
    if (twin && twin.label.label !== label.label)
      throw flaw(LABELS_FILE, line, `line ${twin.line} gives this case the opposite label`, "Delete one of the two.");
    cases.set(caseOf(label), twin?.label.note ? twin : { label, line });
  }
  return [...cases.values()].map(({ label }) => label);
}

function parseLabel(text: string, line: number): Label {
  if (/^([<=>|])\1{6}/.test(text))
    throw flaw(
      LABELS_FILE,
      line,
      "a merge left a conflict here",
      "Keep the lines of both sides, and delete the marks.",
    );
  try {
    return checkLabel(JSON.parse(text));
  } catch (error) {
    const cause = `this is not a label (${messageOf(error).replace(/\s+/g, " ")})`;
    throw flaw(LABELS_FILE, line, cause, "Correct or delete that line.");
  }
}

/** The one way to write a label. It takes the place of any on the same assertion and text, and resolves to those. */
export function saveLabel(
  attempt: StoredAttempt,
  judged: Judged,
  verdict: Pick<Label, "label" | "note">,
): Promise<{ replaced: Label[]; count: number }> {
  const label = redactDeep(labelFor(attempt, judged, verdict));
  const isReplaced = (old: Label): boolean => isLabelOn(old, attempt, judged);
  return whileLocked(() => {
    const before = readLabels();
    const after = [...before.filter((old) => !isReplaced(old)), label];
    const lines = after
      .map((each) => ({ key: caseOf(each), text: `${JSON.stringify(each)}\n` }))
      .sort((a, b) => compareText(a.key, b.key));
    writingTo(LABELS_FILE, () => writeAtomically(LABELS_FILE, lines.map(({ text }) => text).join("")));
    return { replaced: before.filter(isReplaced), count: after.length };
  });
}

/** Without it, one of two labels that are saved at the same time would be lost. */
async function whileLocked<Value>(change: () => Value): Promise<Value> {
  const signal = AbortSignal.timeout(LOCK_WAIT_MS);
  const release = await awaitClaim(".", { pid: process.pid }, { signal, onRival() {} }).catch(() => {
    throw new UsageError(`another command is writing ${LABELS_FILE}`, "Wait for it to end, or stop it.");
  });
  try {
    return change();
  } finally {
    release();
  }
}
