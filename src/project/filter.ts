import { UsageError } from "../core/errors.ts";
import { sha256 } from "../core/hash.ts";
import { nearest } from "../core/ids.ts";
import { compareText } from "../core/json.ts";
import type { LoadedEval } from "./load.ts";

/** They apply in this order. */
export interface Filters {
  tag?: string;
  /** Any of these, and none of those that start with `!`. */
  tags?: string[];
  grep?: string;
  failed?: boolean;
  sample?: number;
  seed?: string;
  limit?: number;
}

export function hasFilters({ tag, tags, grep, failed, sample, limit }: Filters): boolean {
  return [tag, tags, grep, failed || undefined, sample, limit].some((each) => each !== undefined);
}

/** Applies `--tag`, `--tags` and `--grep`. */
export function matching(evals: LoadedEval[], { tag, tags = [], grep }: Filters): LoadedEval[] {
  const [wanted, unwanted] = splitTags(tags);
  const pattern = grep === undefined ? undefined : new RegExp(grep);
  return evals.filter(({ id, definition: { tags: own = [], description } }) => {
    const has = (name: string): boolean => own.includes(name);
    const isTagged =
      (tag === undefined || has(tag)) && (wanted.length === 0 || wanted.some(has)) && !unwanted.some(has);
    return isTagged && (!pattern || pattern.test(id) || (description !== undefined && pattern.test(description)));
  });
}

/** A sample is the evals with the lowest hashes, so it depends on no order, and a larger one holds a smaller. */
export function sampleAndLimit(evals: LoadedEval[], { sample, seed = "", limit }: Filters): LoadedEval[] {
  if (sample === undefined) return evals.slice(0, limit);
  const ranked = evals.map((each) => ({ each, rank: sha256(`${seed}\0${each.id}`) }));
  const picked = new Set(
    ranked
      .sort((a, b) => compareText(a.rank, b.rank))
      .slice(0, sample)
      .map(({ each }) => each),
  );
  return evals.filter((each) => picked.has(each)).slice(0, limit);
}

/** A mistyped tag must not quietly shrink a run, or widen it. */
export function checkTags(evals: LoadedEval[], { tag, tags = [] }: Filters, warn: (message: string) => void): void {
  const known = new Set(evals.flatMap(({ definition }) => definition.tags ?? []));
  const [wanted, unwanted] = splitTags(tags);
  const hint = (name: string): string =>
    known.size > 0
      ? `Did you mean ${nearest(name, known).join(", ")}? \`niceeval list\` shows all.`
      : `None of them has tags. Leave out --tag${tag === name ? "" : "s"}.`;
  const unknown = [tag, ...wanted].find((name) => name !== undefined && !known.has(name));
  if (unknown !== undefined) throw new UsageError(`no selected eval has the tag "${unknown}"`, hint(unknown));
  for (const name of unwanted) if (!known.has(name)) warn(`--tags leaves nothing out for "!${name}". ${hint(name)}`);
}

function splitTags(tags: string[]): [wanted: string[], unwanted: string[]] {
  return [
    tags.filter((each) => !each.startsWith("!")),
    tags.flatMap((each) => (each.startsWith("!") ? each.slice(1) : [])),
  ];
}
