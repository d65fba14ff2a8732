import { groupBy } from "../core/collections.ts";
import { compareText } from "../core/json.ts";
import { type EvalResult, totalCostOf } from "../core/result.ts";
import { plural } from "../core/text.ts";
import type { Current, Gap } from "../results/current.ts";
import { shown } from "../results/disk.ts";
import { tallyGroups } from "../results/groups.ts";
import { summarizeMetrics } from "../results/metrics.ts";
import { rank } from "../results/ranking.ts";
import type { Query, Selected } from "../results/selection.ts";
import { storedSide } from "../results/resolve-side.ts";
import type { Side } from "../results/side.ts";
import { withoutSelection } from "../results/summary.ts";
import { asItRan, type Tally, tally } from "../results/tally.ts";
import { isProblem, reasonOf, titleOf } from "./failure.ts";
import { dollars, duration, indent, line, listed, shellWord } from "./format.ts";
import { groupLines, rankingLines } from "./groups.ts";
import { metricsTable } from "./metrics.ts";
import { type ExperimentNumbers, NUMBER_HEADINGS, numberCells, numbersTable } from "./numbers.ts";
import { markOf, type Style, table } from "./style.ts";

const MAX_EVALS = 50;
const MAX_PROBLEMS = 20;
const MAX_MARKS = 10;

export interface HistoryRow extends Tally {
  experimentId: string;
  startedAt: string;
  dir: string;
  finished: boolean;
  replayed: number;
  /** Only where one eval is selected. */
  locators?: string[];
}

export function overviewDocument(selected: Selected, by?: string): object {
  const sides = sidesOf(selected);
  return {
    experiments: sides.map((side) => numbersOf(side, selected)),
    groups: by === undefined ? undefined : tallyGroups(sides, by),
    ranking: rank(sides),
    outOfDate: [...selected.experiments].flatMap(([experimentId, { missing }]) =>
      missing.flatMap(({ eval: id, attempt, outOfDate: locator }) =>
        locator ? { experimentId, id, attempt, locator } : [],
      ),
    ),
    skipped: selected.store.skipped,
    results: sides.flatMap(({ results }) => results.map(withoutSelection)),
  };
}

export function overviewLines(selected: Selected, query: Query & { by?: string }, style: Style): string[] {
  const sides = sidesOf(selected);
  const results = sides.flatMap((side) => side.results);
  const gaps = [...selected.experiments].flatMap(([experimentId, { missing }]) =>
    missing.map((gap) => ({ experimentId, ...gap })),
  );
  const experiments = sides.map((side) => numbersOf(side, selected));
  const firstToLookAt = results.find(isProblem) ?? results[0];
  const source = query.run === undefined ? "" : ` --run ${shellWord(query.run)}`;
  const details = (): string[][] => {
    if (query.by !== undefined) return [groupLines(tallyGroups(sides, query.by), query.by, style)];
    if (new Set(results.map(({ id }) => id)).size === 1) return [attemptRows(results, style)];
    return [evalGrid(evalRows(results, gaps), sides, style), problemRows(results, style)];
  };
  const sections = [
    ...details(),
    numbersTable(experiments, style),
    query.by === undefined ? metricsTable(experiments, style) : [],
    rankingLines(rank(sides)),
    [...selected.experiments].flatMap(([id, current]) => gapLines(id, current)).map(style.yellow),
    firstToLookAt
      ? [`${style.dim("Next")}  ${style.cyan(`niceeval show ${line(firstToLookAt.locator ?? "")}${source}`)}`]
      : [],
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .flatMap((lines) => ["", ...lines])
    .slice(1);
}

export function historyOf({ store, experiments, wanted }: Selected): HistoryRow[] {
  return [...experiments].flatMap(([experimentId, current]) => {
    const isOneEval = new Set(current.attempts.map(({ result }) => result.id)).size === 1;
    return store.snapshotsOf(experimentId).flatMap((snapshot) => {
      const held = store.resultsIn(snapshot, wanted);
      const { attempts } = held;
      if (attempts.length === 0) return [];
      const side = storedSide(experimentId, held);
      const { results } = side;
      return {
        experimentId,
        startedAt: snapshot.meta.startedAt,
        dir: shown(snapshot.dir),
        finished: snapshot.meta.completedAt !== undefined && snapshot.damaged.size === 0,
        replayed: results.filter(({ artifactBase, replayOf }) => replayOf && !artifactBase).length,
        locators: isOneEval ? attempts.map(({ locator }) => locator) : undefined,
        ...tally(results, side),
        reused: results.filter(({ artifactBase }) => artifactBase).length,
      };
    });
  });
}

export function historyLines(selected: Selected, style: Style): string[] {
  return [...groupBy(historyOf(selected), ({ experimentId }) => experimentId)]
    .flatMap(([experimentId, rows]) => {
      const cells = rows.map((row) => {
        const notes = [
          row.reused > 0 && `${row.reused} reused`,
          row.replayed > 0 && `${row.replayed} replayed`,
          row.notNeeded && "stopped when sure",
          !row.finished && "incomplete",
        ];
        const where = row.locators ? style.cyan(listed(row.locators, 3)) : style.dim(line(row.dir, 400));
        return [
          line(row.startedAt.slice(0, 19).replace("T", " ")),
          ...numberCells(row).slice(0, 7),
          notes.filter(Boolean).join(", "),
          where,
        ];
      });
      const [heading = "", ...lines] = table(cells, ["Started (UTC)", ...NUMBER_HEADINGS.slice(1, 8), "", ""]);
      return ["", style.bold(line(experimentId)), ...indent([style.dim(heading), ...lines])];
    })
    .slice(1);
}

function sidesOf({ experiments }: Selected): Side[] {
  return [...experiments].map(([id, current]) => storedSide(id, current));
}

function gapLines(experimentId: string, { missing, notRun }: Current<unknown>): string[] {
  const [id, evalsOf] = [
    line(experimentId),
    (gaps: Gap[]): string => listed([...new Set(gaps.map((gap) => gap.eval))]),
  ];
  const outOfDate = missing.filter((gap) => gap.outOfDate);
  return [
    missing.length > 0 &&
      `${id} is incomplete: no result for ${plural(missing.length, "planned attempt")} (${evalsOf(missing)})`,
    outOfDate.length > 0 &&
      `${id} has ${plural(outOfDate.length, "earlier result")} out of date (~), made under other inputs and not counted: ${listed(
        outOfDate.map((gap) => `${gap.eval} ${gap.outOfDate}`),
        3,
      )}`,
    notRun.length > 0 && `${id} has never run ${listed(notRun)}`,
  ].filter((text) => text !== false);
}

interface Row {
  results: EvalResult[];
  gaps: (Gap & { experimentId: string })[];
}

function evalRows(results: EvalResult[], gaps: Row["gaps"]): Map<string, Row> {
  const [held, lacking] = [groupBy(results, ({ id }) => id), groupBy(gaps, (gap) => gap.eval)];
  const ids = [...new Set([...held.keys(), ...lacking.keys()])].sort(compareText);
  return new Map(ids.map((id) => [id, { results: held.get(id) ?? [], gaps: lacking.get(id) ?? [] }]));
}

function numbersOf(side: Side, { store }: Selected): ExperimentNumbers {
  const { agent = "", model } = side.results[0] ?? store.snapshotsOf(side.experimentId)[0]?.meta ?? {};
  return { id: side.experimentId, agent, model, ...tally(side.results, side), metrics: summarizeMetrics(side) };
}

/** Evals against experiments. Of a large suite, only those that need attention. */
function evalGrid(evals: Map<string, Row>, sides: Side[], style: Style): string[] {
  const worthShowing = [...evals].filter(([, { results }]) => evals.size <= MAX_EVALS || results.some(isProblem));
  const rows = worthShowing
    .slice(0, MAX_EVALS)
    .map(([id, row]) => [line(id, 70), ...sides.map(({ experimentId }) => marksOf(row, experimentId, style))]);
  if (rows.length === 0) return [];
  const [heading = "", ...lines] = table(rows, ["Eval", ...sides.map(({ experimentId }) => line(experimentId, 40))]);
  const rest =
    evals.size > rows.length
      ? [style.dim(`… and ${plural(evals.size - rows.length, "more eval")}. Name a prefix to see them.`)]
      : [];
  return [style.dim(heading), ...lines, ...rest];
}

function marksOf({ results, gaps }: Row, id: string, style: Style): string {
  const isOurs = ({ experimentId }: { experimentId?: string }): boolean => experimentId === id;
  const marks = [
    ...results.filter(isOurs).map(({ verdict }) => markOf(verdict, style)),
    ...gaps.filter(isOurs).map(({ outOfDate }) => style.dim(outOfDate ? "~" : "·")),
  ];
  if (marks.length <= MAX_MARKS) return marks.join("");
  return [...groupBy(marks, (mark) => mark)].map(([mark, { length }]) => `${mark}${length}`).join(" ");
}

function problemRows(results: EvalResult[], style: Style): string[] {
  const problems = results.filter(isProblem);
  const rows = problems
    .slice(0, MAX_PROBLEMS)
    .map((result) => [titleOf(result, style), style.cyan(line(result.locator ?? "")), line(reasonOf(result), 80)]);
  return [
    ...table(rows),
    ...(problems.length > rows.length
      ? [style.dim(`… and ${problems.length - rows.length} more. --json lists them all.`)]
      : []),
  ];
}

function attemptRows(results: EvalResult[], style: Style): string[] {
  const description = results[0]?.description;
  const rows = results.map(asItRan).map((result) => {
    const cost = totalCostOf(result);
    const facts = [result.verdict, duration(result.durationMs), cost === undefined ? "" : dollars(cost)];
    return [
      titleOf(result, style),
      style.cyan(line(result.locator ?? "")),
      ...facts,
      result.verdict === "passed" ? "" : line(reasonOf(result), 100),
    ];
  });
  return [...(description ? [line(description), ""] : []), ...table(rows)];
}
