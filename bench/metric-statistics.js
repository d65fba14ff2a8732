// Prints the table of docs/metrics.md. Usage: node bench/metric-statistics.js [repeats] [--each]
import { tsImport } from "tsx/esm/api";

const { LAWS, simulateMetric } = await tsImport("../test/results/metric-simulation.ts", import.meta.url);
const repeats = Number(process.argv[2] ?? 1000);
const showsEach = process.argv.includes("--each");
const percent = (share) => (share * 100).toFixed(1);
const row = (cells) => console.log(`| ${cells.join(" | ")} |`);

const headings = ["Evals", "Attempts", "False `worse`", "False `no-worse`", "Coverage, scores", "Coverage, costs"];
headings.push("Finds a score 10 points lower", "Finds a cost 50% higher");
row(headings);
row(headings.map(() => "---"));
for (const evals of [5, 20, 50, 200]) {
  for (const attempts of evals < 200 ? [1, 3, 10] : [1, 3]) {
    const cells = Object.entries(LAWS).map(([name, law]) => ({
      name,
      scale: law.kind.scale,
      ...simulateMetric(law, { evals, attempts, repeats }),
    }));
    const alarms = ["falseWorse", "falseNoWorse"].map((key) => Math.max(...cells.map((cell) => cell[key])));
    const coverage = ["score", "number"].map((scale) =>
      Math.min(...cells.filter((cell) => cell.scale === scale).map((cell) => cell.coverage)),
    );
    const power = cells.filter(({ name }) => /^Judged|log-normal too$/.test(name)).map((cell) => cell.power);
    row([evals, attempts, ...[...alarms, ...coverage, ...power].map(percent)]);
    if (showsEach) console.table(cells);
    if (Math.max(...alarms) > 0.05) process.exitCode = 1;
  }
}
