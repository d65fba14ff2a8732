import type { AnyNode, ObjectExpression, Program } from "acorn";
import { keyOf, nameOf, visit } from "./tree.ts";

export type DefinitionKind = "eval" | "experiment" | "config";

/** These decide which attempts run and when, and are of no use to an agent. */
const SCHEDULING = ["runs", "earlyExit", "maxConcurrency", "evals"];

/** Keys that do not change what an attempt does, or whose values are compared by themselves. */
const SETTINGS: Record<DefinitionKind, string[]> = {
  eval: ["timeoutMs", "judge"],
  experiment: [...SCHEDULING, "budget", "description", "labels", "timeoutMs", "maxAgeMs"],
  config: ["maxConcurrency", "name", "timeoutMs", "judge", "pricing", "reporters"],
};

/**
 * The properties to leave out of a definition's code, so that raising `runs` in its file pays for no attempt twice. They
 * go only from an object that the user's code cannot read again, since a `budget` in any other may reach the agent.
 */
export function settingsIn(program: Program, kind: DefinitionKind, definition: object): Set<AnyNode> {
  const objects = kind === "eval" ? evalObjects(program) : exportedObjects(program);
  const own = objects.flatMap(({ properties }) =>
    properties.filter((each) => SETTINGS[kind].includes(keyOf(each) ?? "")),
  );
  const settings = new Set([...own, ...(kind === "experiment" ? passedOn(program, definition) : [])]);
  return new Set([...settings, ...constantsOnlyFor(settings, program)]);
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
function exportedObjects(program: Program): ObjectExpression[] {
  const values = new Map<string | undefined, AnyNode | null | undefined>();
  const uses = new Map<string, number>();
  let exported: AnyNode | null | undefined;
  visit(program, (node, ancestors) => {
    if (node.type === "VariableDeclarator" && ancestors.length === 2) values.set(nameOf(node.id), node.init);
    if (node.type === "Identifier") uses.set(node.name, (uses.get(node.name) ?? 0) + 1);
    if (node.type === "ExportDefaultDeclaration") exported = node.declaration;
    if (node.type === "ExportSpecifier" && nameOf(node.exported) === "default") exported = node.local;
  });
  while (exported && exported.type !== "ObjectExpression") {
    if (exported.type === "CallExpression" && isDefineCall(exported)) exported = exported.arguments[0];
    else exported = uses.get(nameOf(exported) ?? "") === 2 ? values.get(nameOf(exported)) : undefined;
  }
  return exported ? [exported] : [];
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
