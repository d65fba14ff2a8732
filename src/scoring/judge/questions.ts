import type { JudgeQuestion as Question, JudgeRecord } from "../../core/result.ts";
import { fieldsOf, itemsOf, numberOf, stringOf } from "../../core/wire.ts";
import { strictObject } from "../../models/schema.ts";
import type { Shape } from "../../models/structured.ts";

export type Answer = { score: number } & Pick<JudgeRecord, "reasoning" | "choice" | "criteria" | "cut">;

export interface Material {
  task: string;
  output: string;
}

export interface Criterion {
  criterion: string;
  /** Its share of the score, relative to the others. Default: 1. */
  weight?: number;
}

function choiceQuestion(
  question: string,
  data: Question["data"],
  choices: Record<string, { score: number; meaning: string }>,
): Question {
  const listed = Object.entries(choices).map(([letter, { meaning }]) => `${letter}: ${meaning}`);
  return {
    instructions: `${question}\n\nChoose one:\n${listed.join("\n")}`,
    data,
    choices: Object.fromEntries(Object.entries(choices).map(([letter, { score }]) => [letter, score])),
  };
}

export function closedQuestion(question: string, { task, output }: Material): Question {
  return choiceQuestion(
    `Decide this about the submission, which was written in reply to the task:\n${question}`,
    { task, submission: output },
    {
      Y: { score: 1, meaning: "Yes. The submission itself shows it." },
      N: { score: 0, meaning: "No, or the submission does not show it." },
    },
  );
}

export function factualityQuestion(expected: string, { task, output }: Material): Question {
  return choiceQuestion(
    "The reference is a correct reply to the task. Set the facts that the submission states against it. Wording does not matter.",
    { task, reference: expected, submission: output },
    {
      A: { score: 0.4, meaning: "It agrees with the reference, but leaves some of its facts out." },
      B: { score: 0.6, meaning: "It has all of the reference's facts, and adds others." },
      C: { score: 1, meaning: "It states the same facts." },
      D: { score: 0, meaning: "It contradicts the reference, or states none of its facts." },
      E: { score: 1, meaning: "It differs only in ways that leave the facts as they are." },
    },
  );
}

export function summaryQuestion(source: string, { task, output }: Material): Question {
  return choiceQuestion(
    "The reference is either a text to be summarised or a good summary of one. Decide whether the submission can stand for it as a summary.",
    { task, reference: source, submission: output },
    {
      A: {
        score: 0,
        meaning: "No. It misses a main point, distorts one, or claims what the given texts do not support.",
      },
      B: { score: 1, meaning: "Yes. It gives the main points faithfully and briefly." },
    },
  );
}

export function rubricQuestion(criteria: readonly Required<Criterion>[], { task, output }: Material): Question {
  const listed = criteria.map(({ criterion, weight }, index) => `${index + 1}. ${criterion} (weight ${weight})`);
  return {
    instructions: `Score the submission, which was written in reply to the task, on each criterion by itself: 1 if it is fully met, 0 if not at all, and a fraction in between.\n\n${listed.join("\n")}`,
    data: { task, submission: output },
    criteria: [...criteria],
  };
}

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
