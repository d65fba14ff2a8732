import { resolve } from "node:path";
import { UsageError } from "../core/errors.ts";
import { nearest, prefixesOf, selects } from "../core/ids.ts";
import { projectPath } from "../core/location.ts";
import { idOfPath, mayHold } from "./discover.ts";
import { checkTags, hasFilters, matching, sampleAndLimit, type Filters } from "./filter.ts";
import type { LoadedEval, LoadedExperiment, Project } from "./load.ts";
import { splitVariant, withVariants, type Variant } from "./variant.ts";

export interface Selection extends Filters {
  /** Ids, folders or the paths of files. Empty means all. */
  experiments: string[];
  evals: string[];
  variant?: Variant;
  /** In watch mode, the eval files that a change affects. A name that matches none of them is then no error. */
  affected?: string[];
}

export function selectsAllEvals(selection: Selection): boolean {
  return selection.evals.length === 0 && !selection.affected && !hasFilters(selection);
}

export interface Selected {
  experiment: LoadedExperiment;
  evals: LoadedEval[];
  /** All the loaded evals that the experiment has, selected or not. */
  known: LoadedEval[];
  /** Whether it has an eval that is not loaded, and the files in which there may be such. */
  has(evalId: string): boolean;
  unloaded: string[];
}

export interface Selector {
  warn(message: string): void;
  /** The ids of the evals that last did not pass, under one experiment or under any. */
  failedIn(experimentId?: string): ReadonlySet<string>;
  /** Throws unless one of these experiments, or any, has run. */
  requireResults(experimentIds?: string[]): void;
}

/** Every name that the user gave must select something: a typo must not quietly shrink a run. */
export function select(
  project: Project,
  selection: Selection,
  { warn, failedIn, requireResults }: Selector,
): Selected[] {
  const evals = namedEvals(project, selection, warn);
  const wanted = new Set(evals);
  const all = selectExperiments(project, selection.experiments, selection.variant).map((experiment): Selected => {
    const has = filterOf(experiment, project, warn);
    const known = project.evals.filter(({ id }) => has(id));
    const { evals: names } = experiment.definition;
    const unloaded = project.unloaded.filter(
      (file) => !Array.isArray(names) || names.some((name) => mayHold(file, name)),
    );
    return { experiment, known, has, unloaded, evals: known.filter((each) => wanted.has(each)) };
  });
  if (!selection.affected && all.every((each) => each.evals.length === 0)) {
    const files = [...new Set(all.map(({ experiment }) => experiment.file))].join(", ");
    const ids = evals.slice(0, 5).map(({ id }) => id);
    throw new UsageError(
      `no eval is selected: "evals" in ${files} leaves out all`,
      `Widen it to take in ${ids.join(", ")}.`,
    );
  }
  if (selection.failed) requireResults(all.map(({ experiment }) => experiment.id));
  return all
    .map((each) => ({ ...each, evals: narrowed(each.evals, selection, () => failedIn(each.experiment.id)) }))
    .filter((each) => each.evals.length > 0);
}

/** Selects evals without regard to the experiments' own `evals` lists. */
export function selectEvals(
  project: Project,
  selection: Omit<Selection, "experiments">,
  selector: Selector,
): LoadedEval[] {
  if (selection.failed) selector.requireResults();
  return narrowed(namedEvals(project, selection, selector.warn), selection, () => selector.failedIn());
}

export function narrowed(evals: LoadedEval[], filters: Filters, failed: () => ReadonlySet<string>): LoadedEval[] {
  const ids = filters.failed ? failed() : undefined;
  return sampleAndLimit(ids ? evals.filter(({ id }) => ids.has(id)) : evals, filters);
}

export function namedEvals(
  project: Project,
  selection: Omit<Selection, "experiments">,
  warn: Selector["warn"],
): LoadedEval[] {
  const { evals: names, affected } = selection;
  if (affected) return matching(project.evals.filter(namedBy(names)), selection);
  if (project.evals.length + project.unloaded.length === 0)
    throw new UsageError("the project has no evals", "Add a file such as evals/hello.eval.ts, or run `niceeval init`.");
  const named = byName("eval", project.evals, names);
  checkTags(named, selection, warn);
  const found = matching(named, selection);
  if (found.length > 0 || named.length === 0) return found;
  const flags = (["tag", "tags", "grep"] as const).flatMap((name) =>
    selection[name] === undefined ? [] : `--${name} ${String(selection[name])}`,
  );
  throw new UsageError(
    `no selected eval fits ${flags.join(" and ")}`,
    "`niceeval list` shows their ids, descriptions and tags.",
  );
}

export function selectExperiments(project: Project, names: string[], variant?: Variant): LoadedExperiment[] {
  const { experiments } = project;
  if (experiments.length === 0) {
    const remedy = "Add a file such as experiments/mine.ts with `export default defineExperiment({ agent })`.";
    throw new UsageError("the project has no experiments", remedy);
  }
  // An id may look like a variant's.
  const asked = names.map((name) => (experiments.some(namedBy([name])) ? { base: name } : splitVariant(name)));
  const bases = asked.map(({ base }) => base);
  refuseMisplaced(project, bases);
  const chosen = byName("experiment", experiments, bases).flatMap((experiment) => {
    const own = asked.filter(({ base }) => namedBy([base])(experiment)).map((each) => each.variant);
    return (own.length > 0 ? own : [undefined]).map((named) => withVariants(experiment, named, variant));
  });
  return [...new Map(chosen.map((each) => [each.id, each])).values()];
}

function refuseMisplaced({ experiments, evals }: Project, names: string[]): void {
  const misplaced = names.find(
    (name) => !experiments.some(namedBy([name, asId(name)])) && evals.some(namedBy([asId(name)])),
  );
  if (misplaced === undefined) return;
  const example = `niceeval run ${experiments[0]?.id} ${asId(misplaced)}`;
  throw new UsageError(
    `no experiment matches "${misplaced}"`,
    `That is an eval. Name the experiment first: ${example}`,
  );
}

function namedBy(names: string[]): (item: { id: string; file: string }) => boolean {
  return ({ id, file }) => names.length === 0 || names.some((name) => name === file || selects(name, id));
}

function byName<Item extends { id: string; file: string }>(noun: string, items: Item[], names: string[]): Item[] {
  const unmatched = names.find((name) => !items.some(namedBy([name])));
  if (unmatched === undefined) return items.filter(namedBy(names));
  const ids = items.map(({ id }) => id);
  throw new UsageError(`no ${noun} matches "${unmatched}"`, remedyFor(unmatched, ids));
}

export function filterOf(
  { file, definition }: LoadedExperiment,
  project: Project,
  warn: Selector["warn"],
): Selected["has"] {
  const { evals = "*" } = definition;
  if (evals === "*") return () => true;
  if (typeof evals === "function") return evals;
  const known = [...project.evals.map(({ id }) => id), ...project.unloaded.map(idOfPath)];
  const folders = new Set(known.flatMap(prefixesOf));
  const wanted = new Set(evals.map((prefix) => prefix.replace(/\/+$/, "")));
  for (const prefix of wanted) {
    if (!folders.has(prefix) && !project.unloaded.some((each) => mayHold(each, prefix)))
      warn(`${file}: no eval matches "${prefix}". ${remedyFor(prefix, known)}`);
  }
  return (id) => prefixesOf(id).some((prefix) => wanted.has(prefix));
}

function asId(typed: string): string {
  return idOfPath(projectPath(resolve(typed)));
}

function remedyFor(typed: string, ids: string[]): string {
  const meant = asId(typed);
  if (ids.some((id) => selects(meant, id))) return `Did you mean ${meant}?`;
  const noPatterns = /[*?]/.test(typed) ? "There are no patterns: a folder's name selects all below it. " : "";
  return noPatterns + didYouMean(typed, ids);
}

function didYouMean(typed: string, known: string[]): string {
  return `Did you mean ${nearest(typed, known).join(", ")}? \`niceeval list\` shows all.`;
}
