import type { AnyNode, CallExpression, ObjectExpression, Program } from "acorn";
import { keyOf, nameOf, textOf, visit } from "./tree.ts";

export type DefinitionKind = "eval" | "experiment" | "config";

/** These decide which attempts run and when, and are of no use to an agent. */
const SCHEDULING = ["runs", "earlyExit", "maxConcurrency", "evals"];

/** Keys that do not change what an attempt does, or whose values are compared by themselves. */
const SETTINGS: Record<DefinitionKind, string[]> = {
  eval: ["timeoutMs", "judge"],
  experiment: [...SCHEDULING, "budget", "description", "labels", "timeoutMs", "maxAgeMs", "restarts", "services"],
  config: ["maxConcurrency", "name", "timeoutMs", "judge", "pricing", "reporters", "services"],
};

/**
 * The properties to leave out of a definition's code, so that raising `runs` in its file pays for no attempt twice. They
 * go only from an object that the user's code cannot read again, since a `budget` in any other may reach the agent.
 */
export function settingsIn(program: Program, kind: DefinitionKind, definition: object): Set<AnyNode> {
  const exported = kind === "eval" ? undefined : defaultExportOf(program);
  const objects = kind === "eval" ? evalObjects(program) : objectsDefinedBy(exported);
  const own = objects.flatMap(({ properties }) =>
    properties.filter((each) => SETTINGS[kind].includes(keyOf(each) ?? "")),
  );
  const settings = new Set([...own, ...(kind === "experiment" ? passedOn(program, definition) : [])]);
  const axisValues = exported?.type === "CallExpression" ? axisValuesOf(exported) : [];
  return new Set([...settings, ...constantsOnlyFor(settings, program), ...axisValues]);
}

/** As in `const RUNS = 3`, where nothing but `runs: RUNS` uses it. */
function constantsOnlyFor(settings: ReadonlySet<AnyNode>, program: Program): AnyNode[] {
  const [inside, outside] = [new Set<string>(), new Map<string, number>()];
  for (const setting of settings) visit(setting, (node) => void inside.add(nameOf(node) ?? ""));
  visit(program, (node, ancestors) => {
    const parent = ancestors.at(-1);
    const isKey = parent?.type === "MemberExpression" && parent.property === node && !parent.computed;
    if (node.type === "Identifier" && !isKey) outside.set(node.name, (outside.get(node.name) ?? 0) + 1);
    return !settings.has(node);
  });
  return program.body.filter((node) => {
    const name =
      node.type === "VariableDeclaration" && node.declarations.length === 1 && nameOf(node.declarations[0]?.id);
    return name && inside.has(name) && outside.get(name) === 1;
  });
}

function evalObjects(program: Program): ObjectExpression[] {
  const objects: ObjectExpression[] = [];
  visit(program, (node, ancestors) => {
    if (node.type !== "ObjectExpression") return;
    const hasTest = node.properties.some(
      (each) => keyOf(each) === "test" && each.type === "Property" && "params" in each.value,
    );
    const parent = ancestors.at(-1);
    if (parent?.type === "CallExpression" ? isDefineCall(parent) : hasTest) objects.push(node);
  });
  return objects;
}

const isDefineCall = (node: AnyNode): boolean =>
  node.type === "CallExpression" && /^define(Eval|Experiment|Config)$/.test(nameOf(node.callee) ?? "");

/** Follows the default export through `define…()` and through variables that nothing else uses. */
function defaultExportOf(program: Program): AnyNode | undefined {
  const values = new Map<string | undefined, AnyNode | null | undefined>();
  const uses = new Map<string, number>();
  let exported: AnyNode | null | undefined;
  visit(program, (node, ancestors) => {
    if (node.type === "VariableDeclarator" && ancestors.length === 2) values.set(nameOf(node.id), node.init);
    if (node.type === "Identifier") uses.set(node.name, (uses.get(node.name) ?? 0) + 1);
    if (node.type === "ExportDefaultDeclaration") exported = node.declaration;
    if (node.type === "ExportSpecifier" && nameOf(node.exported) === "default") exported = node.local;
  });
  while (exported && exported.type !== "ObjectExpression" && !isSweepCall(exported)) {
    if (exported.type === "CallExpression" && isDefineCall(exported)) exported = exported.arguments[0];
    else exported = uses.get(nameOf(exported) ?? "") === 2 ? values.get(nameOf(exported)) : undefined;
  }
  return exported ?? undefined;
}

const isSweepCall = (node: AnyNode | undefined): boolean =>
  node?.type === "CallExpression" && nameOf(node.callee) === "defineExperiments";

/** The object itself, or those that a sweep's function returns. */
function objectsDefinedBy(exported: AnyNode | undefined): ObjectExpression[] {
  if (exported?.type !== "CallExpression") return exported?.type === "ObjectExpression" ? [exported] : [];
  const [, define] = exported.arguments;
  if (!define || !("params" in define)) return [];
  const returned = ownNodesOf(define).flatMap((node) => (node.type === "ReturnStatement" && node.argument) || []);
  return [define.body, ...returned]
    .map((node) => (node.type === "CallExpression" && isDefineCall(node) ? node.arguments[0] : node))
    .filter((node) => node?.type === "ObjectExpression");
}

/**
 * A cell's own values are compared by themselves, so adding another reruns nothing. That does not hold where the function
 * hands something on from cell to cell, as `seed++` does.
 */
function axisValuesOf({ arguments: [axes, define] }: CallExpression): AnyNode[] {
  if (axes?.type !== "ObjectExpression" || (define && changesOuterVariable(define))) return [];
  const lists = axes.properties.map((each) => (each.type === "Property" ? each.value : undefined));
  const values = lists.flatMap((list) => (list?.type === "ArrayExpression" ? list.elements : []));
  return values.flatMap((value) => (value && isLiteral(value) ? [value] : []));
}

const isLiteral = (node: AnyNode): boolean =>
  node.type === "UnaryExpression" ? isLiteral(node.argument) : node.type === "Literal" || textOf(node) !== undefined;

function changesOuterVariable(define: AnyNode): boolean {
  const nodes = ownNodesOf(define);
  const own = new Set(nodes.flatMap((node) => (node.type === "VariableDeclarator" && nameOf(node.id)) || []));
  const isOuter = (target: AnyNode): boolean =>
    target.type === "MemberExpression" ? isOuter(target.object) : !own.has(nameOf(target) ?? "");
  return nodes.some((node) =>
    node.type === "UpdateExpression"
      ? isOuter(node.argument)
      : node.type === "AssignmentExpression" && isOuter(node.left),
  );
}

/** Of a function, without those of the functions in it. */
function ownNodesOf(owner: AnyNode): AnyNode[] {
  const nodes: AnyNode[] = [];
  visit(owner, (node) => {
    nodes.push(node);
    return node === owner || !("params" in node);
  });
  return nodes;
}

/** As in `export default make({ runs: 3 })`: the key is written once, and as the very value that the definition has. */
function passedOn(program: Program, definition: object): AnyNode[] {
  const mentions: AnyNode[] = [];
  visit(program, (node) => {
    if (SCHEDULING.includes(keyOf(node) ?? "")) mentions.push(node);
  });
  return mentions.filter((node) => {
    const key = keyOf(node) ?? "";
    const isAlone = mentions.every((other) => other === node || keyOf(other) !== key);
    return isAlone && node.type === "Property" && spells(node.value, Reflect.get(definition, key));
  });
}

function spells(node: AnyNode | null, value: unknown): boolean {
  if (node?.type !== "ArrayExpression") return node?.type === "Literal" && node.value === value;
  const { elements } = node;
  return (
    Array.isArray(value) && value.length === elements.length && elements.every((each, at) => spells(each, value[at]))
  );
}
