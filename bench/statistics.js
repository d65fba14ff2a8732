// Prints the table of docs/statistics.md. Usage: node bench/statistics.js [repeats]
import { tsImport } from "tsx/esm/api";

const { simulate } = await tsImport("../test/results/simulation.ts", import.meta.url);
const repeats = Number(process.argv[2] ?? 1000);
const percent = (share) => (share * 100).toFixed(1);
const row = (cells) => console.log(`| ${cells.join(" | ")} |`);
const mean = (values) => values.reduce((a, b) => a + b) / values.length;
/** Three standard errors of the simulation itself. */
const slack = (share) => 3 * Math.sqrt((share * (1 - share)) / repeats);

const headings = ["Evals", "Attempts", "Coverage, mean", "Coverage, lowest", "False `worse`", "False `no-worse`"];
headings.push("Finds a 10-point drop", "Finds a 20-point drop", "Finds one broken eval", "Equal agents are `no-worse`");
row(headings);
row(headings.map(() => "---"));
for (const evals of [5, 20, 50, 200]) {
  for (const attempts of [1, 3, 10]) {
    const { coverage, falseWorse, falseNoWorse, power } = simulate({ evals, attempts, repeats });
    const [lowest, ...alarms] = [Math.min(...coverage), Math.max(...falseWorse), Math.max(...falseNoWorse)];
    row([evals, attempts, ...[mean(coverage), lowest, ...alarms, ...Object.values(power)].map(percent)]);
    if (mean(coverage) < 0.93 || lowest < 0.9 - slack(0.9) || Math.max(...alarms) > 0.05 + slack(0.05))
      process.exitCode = 1;
  }
}
