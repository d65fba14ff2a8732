// What a run that selects only some evals says of the others.
import { memoized } from "../../core/collections.ts";
import { prefixesOf } from "../../core/ids.ts";
import { idOfPath } from "../../project/discover.ts";
import type { LoadedEval, Project } from "../../project/load.ts";
import type { Selected } from "../../project/select.ts";
import { originOf, type Current } from "../../results/current.ts";
import type { StoredPlan } from "../../results/format.ts";
import type { Store } from "../../results/store.ts";
import type { StoredAttempt } from "../../results/stored-attempt.ts";
import { sideOfPart } from "./changes.ts";
import type { History } from "./history.ts";
import type { ExperimentInputs } from "./inputs.ts";
import { hasOtherJudge } from "./plan.ts";

interface Given {
  project: Project;
  store: Store;
  inputs: ExperimentInputs;
  history: History;
}

/** The evals of a file that was not loaded are taken to be those that it last had. */
export async function beyondSelection(
  { experiment, evals, known, has, unloaded }: Selected,
  given: Given,
): Promise<Pick<StoredPlan, "evals" | "unloaded" | "unselected">> {
  const [selected, loaded] = [new Set(evals.map(({ id }) => id)), new Map(known.map((each) => [each.id, each]))];
  const files = new Map(unloaded.map((file) => [idOfPath(file), file]));
  const fileOf = (id: string): string | undefined =>
    files.get(prefixesOf(id).findLast((each) => files.has(each)) ?? "");
  const isOther = (id: string): boolean => (loaded.has(id) ? !selected.has(id) : fileOf(id) !== undefined && has(id));
  const last = selected.size < loaded.size + files.size ? given.store.current(experiment.id, isOther) : undefined;
  const remembered = [...new Set(last ? idsIn(last) : [])].filter((id) => !loaded.has(id));
  const knownFiles = new Set(remembered.map(fileOf));
  const unknown = [...files].flatMap(([id, file]) => (knownFiles.has(file) ? [] : id));

  const unselected: StoredPlan["unselected"] = { current: [], outOfDate: [] };
  const peek = memoized(given.project.peek);
  for (const stored of last ? attemptsIn(last, experiment.id, given.store) : []) {
    const { id } = stored.result;
    const file = fileOf(id) ?? "";
    let finding = await weigh(stored, loaded.get(id) ?? { id, file, definition: { test() {} } }, given);
    const own = finding === "depends" && !loaded.has(id) && (await peek(file)).find((each) => each.id === id);
    if (own) finding = await weigh(stored, own, given);
    unselected[finding === "current" ? "current" : "outOfDate"].push(originOf(stored));
  }
  return { evals: [...loaded.keys(), ...remembered], unloaded: unknown.length > 0 ? unknown : undefined, unselected };
}

function idsIn({ attempts, missing, notNeeded = [], notRun, unloaded = [] }: Current<StoredAttempt>): string[] {
  const [places, files] = [[...missing, ...notNeeded], new Set(unloaded)];
  return [
    ...attempts.map(({ result }) => result.id),
    ...places.map((place) => place.eval),
    ...notRun.filter((id) => !files.has(id)),
  ];
}

/** The current attempts and the out-of-date ones, since each run decides again which are which. */
function attemptsIn(
  { attempts, missing }: Current<StoredAttempt>,
  experimentId: string,
  store: Store,
): StoredAttempt[] {
  return [...attempts, ...store.outOfDateIn(experimentId, missing)];
}

/**
 * An eval that is not selected keeps its last result, unless something that is not its own has changed. It `depends` if
 * only a judge, a timeout or an image differs, which the eval may set for itself.
 */
async function weigh(
  stored: StoredAttempt,
  evaluation: LoadedEval,
  { inputs, history }: Given,
): Promise<"current" | "depends" | "out-of-date"> {
  const around = await inputs.around(evaluation);
  const then = stored.result.inputs?.parts ?? {};
  const own = Object.entries(then).filter(([name]) => sideOfPart(name) === "eval" || name === "environment");
  const today = { ...around, parts: { ...Object.fromEntries(own), ...around.parts } };
  const { result, changes } = await history.weigh(stored, evaluation, today);
  const others = changes.filter(({ side }) => side !== "eval");
  if (others.some(({ isEvalSetting }) => !isEvalSetting) || result.verdict !== stored.result.verdict)
    return "out-of-date";
  return others.length > 0 || hasOtherJudge(result, today) ? "depends" : "current";
}
