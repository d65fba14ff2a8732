import type { ExperimentDef } from "../authoring/definitions.ts";
import { UsageError } from "../core/errors.ts";
import { hashValue } from "../core/hash.ts";
import { isRecord } from "../core/json.ts";
import { clip } from "../core/text.ts";
import { literal } from "../scoring/describe.ts";
import { asOwner, currentOwner, type CodeOwner } from "./code-owner.ts";
import { Reads } from "./reads.ts";

export type AxisValue = string | number | boolean;

export type Axes = Record<string, readonly AxisValue[]>;

export type ValuesOf<Given extends Axes> = { -readonly [Name in keyof Given]: Given[Name][number] };

/** What sets one experiment of a sweep apart from the others of its file. */
interface Cell {
  /** The end of its id. */
  path: string;
  /** Hashes of its values, and of the files that were read to define it. */
  inputs: Record<string, string>;
}

// A symbol key survives `{ ...definition, runs }`, and is no part of the public shape.
const CELL = Symbol("cell");

const USAGE = 'Write defineExperiments({ model: ["a", "b"] }, ({ model }) => ({ agent, model })).';

/** One experiment for each combination of the axes' values. The values end its id, and are its labels. */
export function defineExperiments<const Given extends Axes>(
  axes: Given,
  define: (cell: ValuesOf<Given>) => ExperimentDef,
): ExperimentDef[];
export function defineExperiments(
  axes: Axes,
  define: (cell: Record<string, AxisValue>) => ExperimentDef,
): ExperimentDef[] {
  if (!isRecord(axes) || Object.keys(axes).length === 0 || typeof define !== "function")
    throw new UsageError("defineExperiments() takes an object with at least one axis, and a function", USAGE);
  let cells: [string, AxisValue][][] = [[]];
  for (const [name, values] of Object.entries(axes)) {
    checkAxis(name, values);
    cells = cells.flatMap((cell) => values.map((value): [string, AxisValue][] => [...cell, [name, value]]));
  }
  return cells.map((cell) => defineCell(cell, define));
}

export function cellOf(definition: object & { [CELL]?: Cell }): Cell | undefined {
  return definition[CELL];
}

function defineCell(
  values: [string, AxisValue][],
  define: (cell: Record<string, AxisValue>) => ExperimentDef,
): ExperimentDef & { [CELL]: Cell } {
  const path = values.map(([, value]) => segmentOf(value)).join("/");
  const [definition, files] = withReads(() => define(Object.fromEntries(values)));
  if (definition instanceof Promise)
    throw new UsageError("the function of defineExperiments() cannot be async", "Await what it needs before the call.");
  if (!isRecord(definition)) {
    const remedy = "Put an object in parentheses: (cell) => ({ agent }). To leave a cell out, filter the list.";
    throw new UsageError(`the function of defineExperiments() returned no experiment for ${path}`, remedy);
  }
  const ofAxes = values.map(([name, value]) => [name, typeof value === "boolean" ? String(value) : value]);
  const { labels = {} } = definition;
  return {
    ...definition,
    // Labels of the wrong type stay as they are, for validation to name.
    labels: isRecord(labels) ? { ...Object.fromEntries(ofAxes), ...labels } : labels,
    [CELL]: { path, inputs: { ...files, "a value of the sweep": hashValue(values) } },
  };
}

/** So that a prompt file which one cell reads is no input of the others. */
function withReads<Value>(body: () => Value): [Value, Record<string, string>] {
  const [outer, reads] = [currentOwner(), new Reads()];
  const owner: CodeOwner = { ...outer, reads };
  const value = asOwner(owner, body);
  // Reads by asynchronous work that `body` started count for the whole file.
  owner.reads = outer?.reads;
  return [value, reads.toRecord()];
}

function checkAxis(name: string, values: readonly AxisValue[]): void {
  const refuse = (problem: string, remedy: string): never => {
    throw new UsageError(`the axis "${name}" of defineExperiments() ${problem}`, remedy);
  };
  const shown = (value: unknown): string => clip(literal(value), 80);
  if (!Array.isArray(values) || values.length === 0) refuse(`is ${shown(values)}`, "Give it a list of values.");
  const seen = new Map<string, AxisValue>();
  for (const value of values) {
    if (typeof value !== "string" && typeof value !== "boolean" && !Number.isFinite(value)) {
      const remedy = "A value is text, a number or a boolean. List names, and look up the rest in the function.";
      refuse(`has the value ${shown(value)}`, remedy);
    }
    const segment = segmentOf(value);
    if (/^\.{0,2}$/.test(segment))
      refuse(`has the value ${shown(value)}, which cannot be part of an id`, 'Give it a name, such as "none".');
    if (seen.has(segment)) {
      const both = `${shown(seen.get(segment))} and ${shown(value)}`;
      refuse(`has ${both}, which both make "${segment}" in an id`, "Remove or rename one of them.");
    }
    seen.set(segment, value);
  }
}

/** A slash would start another segment, and on the command line a comma or a space another id. */
function segmentOf(value: AxisValue): string {
  return String(value).replace(/[/\\,\s\p{Cc}]+/gu, "-");
}
