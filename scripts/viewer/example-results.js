// A results folder of made-up example data, the same at every call.
import { createResultsWriter } from "../../dist/results.js";
import { exampleAttempt } from "./example-attempt.js";

const RUNS = 3;
const DAY_MS = 86_400_000;
const FIRST_DAY = Date.parse("2026-03-02T09:00:00Z");
const CAUSES = [
  ...Array(12).fill("tests"),
  ...Array(4).fill("calls"),
  ...Array(3).fill("judge"),
  "shell",
  "timeout",
  "timeout",
];

const EVALS = Object.entries({
  bugfix:
    "pagination-offset date-rounding cache-stampede unicode-slug retry-backoff csv-quoting stale-lock float-totals",
  feature: "rate-limiter search-filters webhook-signatures dark-mode bulk-import audit-log soft-delete",
  refactor: "extract-service callbacks-to-async split-the-order-module-without-changing-its-public-api dead-code",
  upgrade: "router-v7 esm-only strict-types test-runner lockfile",
}).flatMap(([folder, names]) => names.split(" ").map((name) => `${folder}/${name}`));

/** Id, model, chance of a pass, and cost of an attempt. */
const EXPERIMENTS = [
  ["large/with-skills", "model-large", 0.9, 0.52],
  ["large/baseline", "model-large", 0.74, 0.43],
  ["medium/with-skills", "model-medium", 0.76, 0.21],
  ["medium/baseline", "model-medium", 0.58, 0.16],
  ["small/with-skills-and-high-reasoning-effort", "model-small", 0.48, 0.19],
  ["small/baseline", "model-small", 0.3, 0.035],
];

export async function writeExampleResults(root, days = 6) {
  let state = 7;
  const random = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
  const causeFor = (chance) => {
    if (random() < 0.015) return random() < 0.6 ? "lost" : "judgeDown";
    return random() < chance ? undefined : CAUSES[Math.floor(random() * CAUSES.length)];
  };
  const ease = new Map(EVALS.map((id) => [id, 0.6 * (random() - 0.5)]));
  for (let day = 0; day < days; day++) {
    const writer = createResultsWriter(root, { producer: { name: "example" } });
    const startedAt = new Date(FIRST_DAY + day * DAY_MS).toISOString();
    for (const [experimentId, model, skill, price] of EXPERIMENTS) {
      const labels = { skills: experimentId.includes("skills") ? "on" : "off" };
      const experiment = { runs: RUNS, earlyExit: false, selectedEvalIds: EVALS, labels };
      const snapshot = await writer.snapshot({ experimentId, agent: "coder", model, startedAt, experiment });
      for (const id of EVALS) {
        for (let attempt = 0; attempt < RUNS; attempt++) {
          const cause = causeFor(skill + ease.get(id) - 0.04 * (days - 1 - day));
          const [cost, durationMs] = [price * (0.6 + 0.8 * random()), Math.round(40_000 + 90_000 * random())];
          await snapshot.writeAttempt(...exampleAttempt({ id, attempt, cause, startedAt, cost, durationMs }));
        }
      }
    }
    await writer.finish({ name: "Made-up example data" });
  }
}
