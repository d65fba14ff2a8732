import type { JudgeQuestion as Question, JudgeRecord } from "../../core/result.ts";
import { fieldsOf, itemsOf, numberOf, stringOf } from "../../core/wire.ts";
import { strictObject } from "../../models/schema.ts";
import type { Shape } from "../../models/structured.ts";
import type { Criterion } from "./questions.ts";

export type Answer = { score: number } & Pick<JudgeRecord, "reasoning" | "choice" | "criteria" | "cut">;

/** The shape of the judge's answer. */
export function shapeFor(question: Question): Shape<Answer> {
  const read = (answer: unknown): Answer | undefined => readAnswer(question, answer);
  if ("choices" in question) {
    const choices = Object.keys(question.choices);
    const schema = strictObject({ reasons: { type: "string" }, choice: { type: "string", enum: choices } });
    return { name: "select_choice", description: "Give your reasons, then your choice.", schema, read };
  }
  const entry = strictObject({
    criterion: { type: "string", enum: question.criteria.map((_, index) => String(index + 1)) },
    reasons: { type: "string" },
    score: { type: "number", description: "From 0 to 1." },
  });
  return {
    name: "score_criteria",
    description: "Give one entry for each criterion: its number, your reasons, then its score.",
    schema: strictObject({ scores: { type: "array", items: entry } }),
    read,
  };
}

function readAnswer(question: Question, answer: unknown): Answer | undefined {
  if (!("choices" in question)) return readRubric(question.criteria, answer);
  const { choice, reasons } = fieldsOf(answer);
  const chosen = Object.entries(question.choices).find(([letter]) => letter === choice);
  return chosen && { score: chosen[1], choice: chosen[0], reasoning: stringOf(reasons) ?? "" };
}

function readRubric(criteria: readonly Required<Criterion>[], answer: unknown): Answer | undefined {
  const entries = itemsOf(fieldsOf(answer).scores);
  if (entries.length !== criteria.length) return undefined;
  const scored: NonNullable<Answer["criteria"]> = [];
  let [earned, possible] = [0, 0];
  for (const [index, { criterion, weight }] of criteria.entries()) {
    const entry = entries.find((each) => each.criterion === index + 1 || each.criterion === String(index + 1));
    const score = numberOf(entry?.score);
    if (score === undefined || score < 0 || score > 1) return undefined;
    scored.push({ criterion, score, reasoning: stringOf(entry?.reasons) ?? "" });
    earned += score * weight;
    possible += weight;
  }
  const reasoning = scored.map((each) => `${each.criterion} (${each.score}): ${each.reasoning}`).join("\n");
  // Rounded, or three scores of 0.7 would fall just short of a threshold of 0.7.
  return { score: Number((earned / possible).toFixed(10)), reasoning, criteria: scored };
}
