// For a longer search: SEQUENCES=1000 FIRST_SEED=1 npx vitest run test/runner/sequences.test.ts
import { test } from "vitest";
import { play } from "../support/sequences/play.ts";
import { stepsOf } from "../support/sequences/steps.ts";

const [count, first] = [Number(process.env.SEQUENCES ?? 3), Number(process.env.FIRST_SEED ?? 1)];
const seeds = Array.from({ length: count }, (_, index) => first + index);

test.each(seeds)("sequence %i shows only current verdicts, and pays for no attempt twice", (seed) =>
  play(stepsOf(seed)),
);
