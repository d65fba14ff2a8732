import { groupBy } from "../core/collections.ts";
import { UsageError } from "../core/errors.ts";
import { nearest } from "../core/ids.ts";
import { canonicalJson, isRecord } from "../core/json.ts";
import type { EvalResult } from "../core/result.ts";
import { compare, type Comparison, sharesAnEval, type Terms } from "./comparison.ts";
import { type MetricSummary, summarizeMetrics } from "./metrics.ts";
import type { Both, Side } from "./side.ts";
import { isStopped, refuseStopped } from "./stopped.ts";
import { isCutShort, type Tally, tally } from "./tally.ts";

const MAX_NAMED = 30;

/** `key` is null for what has no value. A group of evals is of one experiment, and a model or label may span several. */
export interface Group {
  key: string | null;
  experiments: string[];
}

/** These counts are known only of a whole experiment. */
export type OfGroup<Numbers> = Omit<Numbers, "reused" | "outOfDate" | "evalsNotRun">;

export type GroupNumbers = Group & OfGroup<Tally> & { metrics: Record<string, MetricSummary> };

export type GroupComparison = Group &
  Omit<Comparison, "baseline" | "candidate"> &
  Both<OfGroup<Comparison["baseline"]>>;

type Key = Group["key"];

/** What `--by` names: something that an experiment has, or an eval. */
type Grouping = { ofSide(side: Side): unknown } | { ofEval(id: string): unknown };

export function tallyGroups(sides: Side[], by: string): GroupNumbers[] {
  const grouping = groupingOf(by, sides);
  const groups: [Key, Side[]][] =
    "ofSide" in grouping
      ? split(sides, grouping.ofSide)
      : sides.flatMap((side) => {
          const part = partsOf(side);
          return split(evalIdsOf(side), grouping.ofEval).map(([key, ids]): [Key, Side[]] => [key, [part(ids)]]);
        });
  return groups.sort(byKey).map(([key, members]) => {
    const side = pooled(members);
    // Attempts of different experiments are no repeats of one another.
    const unlike = members.length > 1 && { repeats: undefined, flaky: [] };
    return {
      key,
      experiments: idsOf(members),
      ...ofGroup(tally(side.results, side)),
      ...unlike,
      metrics: summarizeMetrics(side),
    };
  });
}

/** The groups share the false alarms, so that among many, none is called worse by chance. */
export function compareGroups(pairs: Both<Side>[], by: string, terms: Terms): GroupComparison[] {
  for (const { baseline, candidate } of pairs) refuseStopped([baseline, candidate], "and that says nothing of a group");
  const grouping = groupingOf(by, [...pairs.map((pair) => pair.candidate), ...pairs.map((pair) => pair.baseline)]);
  const groups: [Key, Both<Side>[]][] =
    "ofSide" in grouping
      ? split(pairs, (pair) => grouping.ofSide(pair.candidate))
      : pairs.flatMap(({ baseline, candidate }) => {
          const [before, after] = [partsOf(baseline), partsOf(candidate)];
          return split(evalIdsOf(baseline, candidate), grouping.ofEval).map(([key, ids]): [Key, Both<Side>[]] => [
            key,
            [{ baseline: before(ids), candidate: after(ids) }],
          ]);
        });
  const comparable = groups.filter(([, members]) =>
    members.some((pair) => sharesAnEval(pair.baseline, pair.candidate)),
  );
  return comparable.sort(byKey).map(([key, members]) => {
    const { baseline, candidate } = pooledPair(members);
    const experiments = idsOf(members.map((pair) => pair.candidate));
    const compared = compare(baseline, candidate, { ...terms, share: 1 / comparable.length });
    return {
      key,
      experiments,
      ...compared,
      baseline: ofGroup(compared.baseline),
      candidate: ofGroup(compared.candidate),
    };
  });
}

/** Throws a `UsageError` unless something has a value. Where sides disagree about an eval, the first one decides. */
function groupingOf(by: string, sides: Side[]): Grouping {
  const evals = new Map<string, EvalResult>();
  // The result of an attempt that was lost in a crash says nothing of its eval.
  for (const { results } of sides)
    for (const result of results) if (!evals.get(result.id)?.fingerprint) evals.set(result.id, result);
  const metadataOf = (id: string): Record<string, unknown> => {
    const { metadata } = evals.get(id) ?? {};
    return isRecord(metadata) ? metadata : {};
  };
  const ids = [...evals.keys()];
  const keysIn = (records: object[]): string[] => [...new Set(records.flatMap((record) => Object.keys(record)))];
  const own = (record: object | undefined, key: string): unknown =>
    Object.getOwnPropertyDescriptor(record ?? {}, key)?.value;
  const all = new Map<string, Grouping>([
    ["tag", { ofEval: (id) => evals.get(id)?.tags }],
    ["folder", { ofEval: (id) => /^(.*)\//s.exec(id)?.[1] ?? "." }],
    ["model", { ofSide: ({ results }) => results[0]?.model }],
  ]);
  for (const key of keysIn(ids.map(metadataOf)))
    all.set(`metadata.${key}`, { ofEval: (id) => own(metadataOf(id), key) });
  for (const key of keysIn(sides.map(({ labels = {} }) => labels)))
    all.set(`label.${key}`, { ofSide: ({ labels }) => own(labels, key) });

  const hasValue = (grouping: Grouping): boolean =>
    "ofSide" in grouping
      ? sides.some((side) => keysOf(grouping.ofSide(side)).length > 0)
      : ids.some((id) => keysOf(grouping.ofEval(id)).length > 0);
  const wanted = all.get(by);
  if (wanted && hasValue(wanted)) return wanted;
  throw noSuchGroup(
    by,
    [...all].flatMap(([name, grouping]) => (hasValue(grouping) ? name : [])),
  );
}

function noSuchGroup(by: string, known: string[]): UsageError {
  const remedy = [
    "--by takes tag, folder, model, metadata.<key> or label.<key>.",
    known.length > 0 && `These results have: ${nearest(by, known, MAX_NAMED).sort().join(", ")}.`,
    by.startsWith("metadata.") &&
      "Results that were stored without their metadata get it when `niceeval run` reuses them.",
  ];
  return new UsageError(`these results have no "${by}" to group by`, remedy.filter(Boolean).join("\n"));
}

/** A list puts its owner into the group of each of its values. */
function keysOf(value: unknown): string[] {
  const values = [value].flat().filter((each) => each !== undefined && each !== null && each !== "");
  return [...new Set(values.map((each) => (typeof each === "string" ? each : canonicalJson(each))))];
}

function split<Item>(items: Item[], valueOf: (item: Item) => unknown): [Key, Item[]][] {
  const placed = items.flatMap((item) => {
    const keys = keysOf(valueOf(item));
    return (keys.length > 0 ? keys : [null]).map((key) => ({ key, item }));
  });
  return [...groupBy(placed, ({ key }) => key)].map(([key, group]) => [key, group.map(({ item }) => item)]);
}

function byKey([a]: [Key, unknown], [b]: [Key, unknown]): number {
  return a === null || b === null
    ? Number(a === null) - Number(b === null)
    : a.localeCompare(b, "en", { numeric: true });
}

const idsOf = (sides: Side[]): string[] => sides.map(({ experimentId }) => experimentId);

function evalIdsOf(...sides: Side[]): string[] {
  return [...new Set(sides.flatMap(({ results, missing = [] }) => [...results.map(({ id }) => id), ...missing]))];
}

/** Makes the side as it would be with only some of its evals. */
function partsOf(side: Side): (evalIds: string[]) => Side {
  const { label, experimentId, results, missing = [], notNeeded } = side;
  const [held, lacking] = [groupBy(results, ({ id }) => id), groupBy(missing, (id) => id)];
  const cutShort = isCutShort(results, side);
  return (evalIds) => ({
    label,
    experimentId,
    cutShort,
    notNeeded,
    results: evalIds.flatMap((id) => held.get(id) ?? []),
    missing: evalIds.flatMap((id) => lacking.get(id) ?? []),
  });
}

function ofGroup<Numbers extends Tally>({
  reused: _reused,
  outOfDate: _outOfDate,
  evalsNotRun: _evalsNotRun,
  ...rest
}: Numbers): OfGroup<Numbers> {
  return rest;
}

/** A baseline that stands against several candidates counts once. Evals of different baselines stay apart. */
function pooledPair(members: Both<Side>[]): Both<Side> {
  const baselines = [...new Set(members.map((pair) => pair.baseline))];
  const under = ({ experimentId }: Side, side: Side): Side => {
    const renamed = (id: string): string => (baselines.length > 1 ? `${id} [${experimentId}]` : id);
    return {
      ...side,
      results: side.results.map((result) => ({ ...result, id: renamed(result.id) })),
      missing: side.missing?.map(renamed),
    };
  };
  return {
    baseline: pooled(baselines.map((side) => under(side, side))),
    candidate: pooled(members.map((pair) => under(pair.baseline, pair.candidate))),
  };
}

function pooled(sides: Side[]): Side {
  const [only, another] = sides;
  if (only && !another) return only;
  return {
    label: sides.map(({ label }) => label).join(", "),
    experimentId: idsOf(sides).join(","),
    results: sides.flatMap(({ results }) => results),
    missing: sides.flatMap(({ missing = [] }) => missing),
    notNeeded: sides.some(isStopped) ? sides.flatMap(({ notNeeded = [] }) => notNeeded) : undefined,
    cutShort: sides.some((side) => isCutShort(side.results, side)),
  };
}
