import type { JudgeQuestion as Question } from "../../core/result.ts";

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
