import { parse, type AnyNode, type Program } from "acorn";
import { shortHash } from "../../core/hash.ts";

export type { AnyNode, Program };

/** Of JavaScript, as a module or else as CommonJS. Undefined for syntax that the parser does not know. */
export function parseCode(code: string): Program | undefined {
  for (const sourceType of ["module", "commonjs"] as const) {
    try {
      return parse(code, { ecmaVersion: "latest", sourceType });
    } catch {
      continue;
    }
  }
  return undefined;
}

const isNode = (value: unknown): value is AnyNode =>
  typeof value === "object" && value !== null && "type" in value && "start" in value;

/** Depth first. `ancestors` are outermost first. Returning false leaves out what is below the node. */
export function visit(
  node: AnyNode,
  enter: (node: AnyNode, ancestors: readonly AnyNode[]) => boolean | void,
  ancestors: AnyNode[] = [],
): void {
  if (enter(node, ancestors) === false) return;
  ancestors.push(node);
  for (const member of Object.values(node).flat()) if (isNode(member)) visit(member, enter, ancestors);
  ancestors.pop();
}

/** The text that a literal spells. */
export function textOf(node: AnyNode | null | undefined): string | undefined {
  if (node?.type === "Literal" && typeof node.value === "string") return node.value;
  const isPlainTemplate = node?.type === "TemplateLiteral" && node.expressions.length === 0;
  return isPlainTemplate ? (node.quasis[0]?.value.cooked ?? undefined) : undefined;
}

/** The `b` of `a.b`, `a["b"]` or `{ b: c }`. */
export function keyOf(node: AnyNode): string | undefined {
  if (node.type !== "Property" && node.type !== "MemberExpression") return undefined;
  const key = node.type === "Property" ? node.key : node.property;
  return key.type === "Identifier" && !node.computed ? key.name : textOf(key);
}

export const nameOf = (node: AnyNode | null | undefined): string | undefined =>
  node?.type === "Identifier" ? node.name : undefined;

/** The same for any comments, layout, quotes and line ends. */
export function hashTree(program: Program, without: ReadonlySet<AnyNode>): string {
  const json = JSON.stringify(program, (_key, value: unknown) => {
    if (Array.isArray(value)) return value.filter((item: AnyNode) => !without.has(item));
    return isNode(value) ? meaningOf(value) : value;
  });
  return shortHash(json);
}

function meaningOf(node: AnyNode): object {
  if (node.type === "Literal") return { literal: node.regex ?? node.bigint ?? [typeof node.value, String(node.value)] };
  const { start: _start, end: _end, ...meaning } = node;
  return node.type === "Property" ? { ...meaning, ...spellingOf(node) } : meaning;
}

/** `{ a }`, `{ a: a }` and `{ "a": a }` are one thing. */
const spellingOf = (property: Extract<AnyNode, { type: "Property" }>): object => ({
  key: keyOf(property) ?? property.key,
  shorthand: undefined,
});
