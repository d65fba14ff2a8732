import { isBuiltin } from "node:module";
import { keyOf, nameOf, textOf, visit, type AnyNode, type Program } from "./tree.ts";

/** The environment variables and the packages that code names. */
export interface References {
  variables: Set<string>;
  packages: Set<string>;
}

export function referencesIn(program: Program, without: ReadonlySet<AnyNode>): References {
  const found: References = { variables: new Set(), packages: new Set() };
  const isEnvironment = environmentTest(program);
  const readers = importedNames(program, ["getEnv", "requireEnv"]);
  const keys = new Set<string>();
  let isHandedOn = false;
  visit(program, (node, ancestors) => {
    if (without.has(node)) return false;
    const parent = ancestors.at(-1);
    const isAssigned = parent?.type === "AssignmentExpression" && parent.operator === "=" && parent.left === node;
    for (const name of isAssigned ? [] : variablesAt(node, isEnvironment, readers)) if (name) found.variables.add(name);
    isHandedOn ||= node.type === "CallExpression" && node.arguments.some(isEnvironment);
    keys.add(keyOf(node) ?? "");
    const name = packageOf(specifierAt(node));
    if (name) found.packages.add(name);
    return true;
  });
  // As in `schema.parse(process.env)`, where the names are the schema's keys.
  for (const key of isHandedOn ? keys : []) if (/^[A-Z][A-Z\d_]*$/.test(key)) found.variables.add(key);
  return found;
}

/** Which of `judge` and `simulateUser`, which both need the judge's settings, code takes from an object. */
export function modelCallsIn(program: Program): Set<string> {
  const found = new Set<string>();
  visit(program, (node, ancestors) => {
    const isTaken = node.type === "MemberExpression" || ancestors.at(-1)?.type === "ObjectPattern";
    const key = isTaken ? keyOf(node) : undefined;
    if (key === "judge" || key === "simulateUser") found.add(key);
  });
  return found;
}

type Test = (node: AnyNode | null | undefined) => boolean;

function variablesAt(node: AnyNode, isEnvironment: Test, readers: Set<string>): (string | undefined)[] {
  if (node.type === "MemberExpression" && isEnvironment(node.object)) return [keyOf(node)];
  if (node.type === "BinaryExpression" && node.operator === "in" && isEnvironment(node.right))
    return [textOf(node.left)];
  if (node.type === "CallExpression" && readers.has(nameOf(node.callee) ?? keyOf(node.callee) ?? ""))
    return [textOf(node.arguments[0])];
  const [target, source] = bindingAt(node);
  return target?.type === "ObjectPattern" && isEnvironment(source) ? target.properties.map(keyOf) : [];
}

/** `process.env`, and the names that a module gives it. Any other `x.env` counts too, which at worst runs too much. */
function environmentTest(program: Program): Test {
  const aliases = importedNames(program, ["env"]);
  const isEnvironment: Test = (node) => {
    if (node?.type === "ChainExpression") return isEnvironment(node.expression);
    return Boolean(node && (keyOf(node) === "env" || aliases.has(nameOf(node) ?? "")));
  };
  visit(program, (node) => {
    const [target, source] = bindingAt(node);
    const isCopy =
      source?.type === "ObjectExpression" &&
      source.properties.some((each) => each.type === "SpreadElement" && isEnvironment(each.argument));
    if (target?.type === "Identifier" && (isCopy || isEnvironment(source))) aliases.add(target.name);
  });
  return isEnvironment;
}

/** What is bound, and to what: in a declaration, a default value, or a property of a pattern. */
function bindingAt(node: AnyNode): [target?: AnyNode, source?: AnyNode | null] {
  if (node.type === "VariableDeclarator") return [node.id, node.init];
  if (node.type === "AssignmentPattern" || node.type === "AssignmentExpression") return [node.left, node.right];
  return node.type === "Property" ? [node.value, node] : [];
}

/** These names, and what the module's imports rename them to. */
function importedNames(program: Program, names: string[]): Set<string> {
  const specifiers = program.body.flatMap((node) => (node.type === "ImportDeclaration" ? node.specifiers : []));
  const renamed = specifiers.filter(
    (each) => each.type === "ImportSpecifier" && names.includes(nameOf(each.imported) ?? ""),
  );
  return new Set([...names, ...renamed.map(({ local }) => local.name)]);
}

function specifierAt(node: AnyNode): string | undefined {
  if (node.type === "CallExpression")
    return /require\d*$/.test(nameOf(node.callee) ?? "") ? textOf(node.arguments[0]) : undefined;
  return "source" in node ? textOf(node.source) : undefined;
}

function packageOf(specifier: string | undefined): string | undefined {
  const name = specifier && /^(@[^/]+\/)?[^./#][^/:]*(?=\/|$)/.exec(specifier)?.[0];
  return name && name !== "niceeval" && !isBuiltin(specifier) ? name : undefined;
}
