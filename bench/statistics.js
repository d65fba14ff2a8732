// Prints the tables of docs/statistics.md (`full`) and docs/stop-when-sure.md (`stop`, `stop-no-worse`).
// Usage: node bench/statistics.js [repeats] [table]
import { tsImport } from "tsx/esm/api";

const { simulate } = await tsImport("../test/results/simulation.ts", import.meta.url);
const { simulateStopping } = await tsImport("../test/results/stopping-simulation.ts", import.meta.url);
const repeats = Number(process.argv[2] ?? 1000);
const percent = (share) => (share * 100).toFixed(1);
const row = (cells) => console.log(`| ${cells.join(" | ")} |`);
const mean = (values) => values.reduce((a, b) => a + b) / values.length;
/** Three standard errors of the simulation itself. */
const slack = (share) => 3 * Math.sqrt((share * (1 - share)) / repeats);

function heading(cells) {
  console.log();
  row(cells);
  row(cells.map(() => "---"));
}

function full() {
  const headings = ["Evals", "Attempts", "Coverage, mean", "Coverage, lowest", "False `worse`", "False `no-worse`"];
  headings.push("Finds a 10-point drop", "Finds a 20-point drop", "Finds one broken eval");
  heading([...headings, "Equal agents are `no-worse`"]);
  for (const evals of [5, 20, 50, 200]) {
    for (const attempts of [1, 3, 10]) {
      const { coverage, falseWorse, falseNoWorse, power } = simulate({ evals, attempts, repeats });
      const [lowest, ...alarms] = [Math.min(...coverage), Math.max(...falseWorse), Math.max(...falseNoWorse)];
      row([evals, attempts, ...[mean(coverage), lowest, ...alarms, ...Object.values(power)].map(percent)]);
      if (mean(coverage) < 0.93 || lowest < 0.9 - slack(0.9) || Math.max(...alarms) > 0.05 + slack(0.05))
        process.exitCode = 1;
    }
  }
}

/** The shares of attempts are promised for the first four. The others show that the error rates hold beyond them. */
const STOPPING = [
  { evals: 20, attempts: 10, isPromised: true },
  { evals: 50, attempts: 5, isPromised: true },
  { evals: 50, attempts: 10, isPromised: true },
  { evals: 200, attempts: 5, isPromised: true },
  { evals: 5, attempts: 30 },
  { evals: 20, attempts: 10, hidden: ["baseline", "candidate"] },
];

function stopping(require) {
  const headings = ["Evals × runs", "Used: equal", "Used: −10", "Used: −20", "False `worse`", "False `no-worse`"];
  headings.push("Finds −10", "Finds −20", "Finds one broken eval", "Coverage");
  heading(require ? [...headings, "Equal agents pass"] : headings);
  const both = ({ stopped, full: whole }) => `${percent(stopped)} (${percent(whole)})`;
  for (const { isPromised, ...size } of STOPPING) {
    const found = simulateStopping({ ...size, repeats, require });
    const { falseWorse, falseNoWorse, coverage, equal, drop10, drop20, oneBroke } = found;
    const powers = [drop10.worse, drop20.worse, oneBroke.worse];
    row([
      `${size.evals} × ${size.attempts}${size.hidden ? ", both sides run" : ""}`,
      ...[equal.used, drop10.used, drop20.used, falseWorse, falseNoWorse].map(percent),
      ...powers.map(both),
      percent(coverage),
      ...(require ? [both(equal.cleared)] : []),
    ]);
    const errs = Math.max(falseWorse, falseNoWorse) > 0.05 + slack(0.05) || coverage < 0.95 - slack(0.95);
    const isWeak = powers.some((power) => power.stopped < power.full - 0.02 - slack(0.02));
    const isCostly = isPromised && !require && (equal.used > 0.45 || drop20.used > 0.3);
    if (errs || isWeak || isCostly) process.exitCode = 1;
  }
}

const TABLES = { full, stop: () => stopping(), "stop-no-worse": () => stopping("no-worse") };
const wanted = process.argv[3];
if (!(repeats >= 1) || (wanted && !Object.hasOwn(TABLES, wanted))) {
  console.error(`Usage: node bench/statistics.js [repeats] [${Object.keys(TABLES).join(" | ")}]`);
  process.exit(2);
}
for (const [name, print] of Object.entries(TABLES)) if (!wanted || name === wanted) print();
