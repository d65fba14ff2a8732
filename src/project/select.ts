import { resolve } from "node:path";
import { UsageError } from "../core/errors.ts";
import { nearest, selects } from "../core/ids.ts";
import { projectPath } from "../core/location.ts";
import { idOfPath } from "./discover.ts";
import type { LoadedEval, LoadedExperiment, Project } from "./load.ts";

export interface Selection {
  /** Ids or folders. Empty means all. */
  experiments: string[];
  /** Ids or folders. Empty means all. */
  evals: string[];
  tag?: string;
}

export interface Selected {
  experiment: LoadedExperiment;
  evals: LoadedEval[];
  /** All the evals that the experiment has, selected or not. */
  known: LoadedEval[];
}

/** Every name that the user gave must select something: a typo must not quietly shrink a run. */
export function select(project: Project, selection: Selection, warn: (message: string) => void): Selected[] {
  const evals = selectEvals(project, selection);
  const wanted = new Set(evals);
  const selected = selectExperiments(project, selection.experiments).map((experiment) => {
    const known = project.evals.filter(filterOf(experiment, project, warn));
    return { experiment, known, evals: known.filter((each) => wanted.has(each)) };
  });
  if (selected.some((each) => each.evals.length > 0)) return selected.filter((each) => each.evals.length > 0);
  const files = [...new Set(selected.map(({ experiment }) => experiment.file))].join(", ");
  const ids = evals.slice(0, 5).map(({ id }) => id);
  throw new UsageError(
    `no eval is selected: "evals" in ${files} leaves out all`,
    `Widen it to take in ${ids.join(", ")}.`,
  );
}

export function selectEvals(project: Project, { evals: prefixes, tag }: Omit<Selection, "experiments">): LoadedEval[] {
  if (project.evals.length === 0) {
    throw new UsageError("the project has no evals", "Add a file such as evals/hello.eval.ts, or run `niceeval init`.");
  }
  const named = byPrefix("eval", project.evals, prefixes);
  const tagged = named.filter(({ definition }) => tag === undefined || definition.tags?.includes(tag));
  if (tagged.length > 0) return tagged;
  const tags = named.flatMap(({ definition }) => definition.tags ?? []);
  const remedy = tags.length > 0 ? didYouMean(tag ?? "", tags) : "None of them has tags. Leave out --tag.";
  throw new UsageError(`no selected eval has the tag "${tag}"`, remedy);
}

export function selectExperiments(project: Project, prefixes: string[]): LoadedExperiment[] {
  if (project.experiments.length === 0) {
    const remedy = "Add a file such as experiments/mine.ts with `export default defineExperiment({ agent })`.";
    throw new UsageError("the project has no experiments", remedy);
  }
  const namesOnlyEvals = (prefix: string): boolean =>
    !project.experiments.some(({ id }) => selects(prefix, id) || selects(asId(prefix), id)) &&
    project.evals.some(({ id }) => selects(asId(prefix), id));
  const misplaced = prefixes.find(namesOnlyEvals);
  if (misplaced !== undefined) {
    const example = `niceeval run ${project.experiments[0]?.id} ${asId(misplaced)}`;
    throw new UsageError(
      `no experiment matches "${misplaced}"`,
      `That is an eval. Name the experiment first: ${example}`,
    );
  }
  return byPrefix("experiment", project.experiments, prefixes);
}

function byPrefix<Item extends { id: string }>(noun: string, items: Item[], prefixes: string[]): Item[] {
  const unmatched = prefixes.find((prefix) => !items.some(({ id }) => selects(prefix, id)));
  if (unmatched !== undefined) {
    throw new UsageError(
      `no ${noun} matches "${unmatched}"`,
      remedyFor(
        unmatched,
        items.map(({ id }) => id),
      ),
    );
  }
  return items.filter(({ id }) => prefixes.length === 0 || prefixes.some((prefix) => selects(prefix, id)));
}

function filterOf(
  { file, definition }: LoadedExperiment,
  project: Project,
  warn: (message: string) => void,
): (candidate: LoadedEval) => boolean {
  const { evals = "*" } = definition;
  if (evals === "*") return () => true;
  if (typeof evals === "function") return ({ id }) => evals(id);
  const known = project.evals.map(({ id }) => id);
  const folders = new Set(known.flatMap(prefixesOf));
  const wanted = new Set(evals.map((prefix) => prefix.replace(/\/+$/, "")));
  for (const prefix of wanted) {
    if (!folders.has(prefix)) warn(`${file}: no eval matches "${prefix}". ${remedyFor(prefix, known)}`);
  }
  return ({ id }) => prefixesOf(id).some((prefix) => wanted.has(prefix));
}

function prefixesOf(id: string): string[] {
  return id.split("/").map((_, index, segments) => segments.slice(0, index + 1).join("/"));
}

function asId(typed: string): string {
  return idOfPath(projectPath(resolve(typed)));
}

function remedyFor(typed: string, ids: string[]): string {
  const meant = asId(typed);
  if (ids.some((id) => selects(meant, id))) return `Give the id, not the path: ${meant}`;
  const noPatterns = /[*?]/.test(typed) ? "There are no patterns: a folder's name selects all below it. " : "";
  return noPatterns + didYouMean(typed, ids);
}

function didYouMean(typed: string, known: string[]): string {
  return `Did you mean ${nearest(typed, known).join(", ")}? \`niceeval list\` shows all.`;
}
