import { messageOf } from "../core/errors.ts";
import { isRecord } from "../core/json.ts";

/** Why a value does not fit a Standard Schema, or an object with `safeParse` or `parse`. Undefined when it fits. */
export async function schemaProblem(schema: unknown, value: unknown): Promise<string | undefined> {
  const standard = member(schema, "~standard");
  const validate = method(standard, "validate");
  if (validate) {
    const issues = member(await validate(value), "issues");
    return Array.isArray(issues) ? issues.map(describeIssue).join("; ") : undefined;
  }
  const safeParse = method(schema, "safeParse");
  if (safeParse) {
    const result = await safeParse(value);
    return member(result, "success") === true ? undefined : messageOf(member(result, "error"));
  }
  const parse = method(schema, "parse");
  if (!parse) return "the argument is not a schema; for a RegExp, use includes()";
  try {
    await parse(value);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

function describeIssue(issue: unknown): string {
  const path = member(issue, "path");
  const keys = Array.isArray(path) ? path.map((step: unknown) => String(isRecord(step) ? step.key : step)) : [];
  return `${keys.length > 0 ? `${keys.join(".")}: ` : ""}${String(member(issue, "message"))}`;
}

/** Some libraries' schemas are functions. */
function member(owner: unknown, key: string): unknown {
  return isRecord(owner) || typeof owner === "function" ? Reflect.get(owner, key) : undefined;
}

function method(owner: unknown, key: string): ((value: unknown) => unknown) | undefined {
  const found = member(owner, key);
  return typeof found === "function" ? (value): unknown => found.call(owner, value) : undefined;
}
