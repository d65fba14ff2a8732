import { keyOf, nameOf, visit, type AnyNode, type Program } from "./tree.ts";

const STORING_METHODS = new Set(["set", "add", "push", "unshift"]);

/**
 * Whether one of the module's functions stores a value where a later call can find it, as a cache does. The variables of
 * a `test` or a `send` end with their attempt, and do not count.
 */
export function keepsState(program: Program): boolean {
  let found = false;
  visit(program, (node, ancestors) => {
    const target = targetOf(node);
    // A callback, as of `forEach`, is part of the function around it.
    const current = target
      ? ancestors.findLastIndex((each, at) => isFunction(each) && !isMethodCall(ancestors[at - 1]))
      : -1;
    if (!target || current < 0) return;
    const name = nameOf(rootOf(target));
    const home = ancestors.findLastIndex((each) => name !== undefined && isFunction(each) && declares(each, name));
    const key = ancestors[home - 1];
    found ||= home < current && !(key && ["test", "send"].includes(keyOf(key) ?? ""));
  });
  return found;
}

function targetOf(node: AnyNode): AnyNode | undefined {
  if (node.type === "AssignmentExpression") return node.left;
  if (node.type !== "CallExpression" || node.callee.type !== "MemberExpression") return undefined;
  if (nameOf(node.callee.object) === "Object" && keyOf(node.callee) === "assign") return node.arguments[0];
  return STORING_METHODS.has(keyOf(node.callee) ?? "") ? node.callee.object : undefined;
}

const isMethodCall = (node: AnyNode | undefined): boolean =>
  node?.type === "CallExpression" && node.callee.type === "MemberExpression";

const rootOf = (node: AnyNode): AnyNode => (node.type === "MemberExpression" ? rootOf(node.object) : node);

type FunctionNode = Extract<AnyNode, { params: unknown }>;

const isFunction = (node: AnyNode): node is FunctionNode => "params" in node;

/** A parameter does not count, since the caller may have passed in its cache. */
function declares(owner: FunctionNode, name: string): boolean {
  let isDeclared = false;
  visit(owner.body, (node) => {
    isDeclared ||= node.type === "VariableDeclarator" && nameOf(node.id) === name;
    return !isFunction(node);
  });
  return isDeclared;
}
