import * as Result from "effect/Result";
import * as Schema from "effect/Schema";
import type { Issue } from "effect/SchemaIssue";
import { decodeUnknownResult } from "effect/SchemaParser";
import { isRecord } from "./json.ts";
import { rule, type Rule } from "./rules.ts";

// This is not in rules.ts, since applications import the adapters, which must not load Effect.

type AnySchema = Schema.Codec<unknown>;

/** A rule for an object whose keys are reported one by one. */
export interface Shape extends Rule {
  schema: AnySchema;
}

/** A value that fits or fails as a whole: an error names the list, and not its third item. */
export const ruleOf = (expected: string, schema: AnySchema): Rule => rule(expected, Schema.is(schema));

function shapeOf(expected: string, schema: AnySchema): Shape {
  return { ...ruleOf(expected, schema), schema: schema.annotate({ expected }) };
}

function schemaOf(of: Rule | Shape, isRequired: boolean): AnySchema {
  const { expected, accepts } = of;
  const schema = "schema" in of ? of.schema : Schema.declare((value): value is unknown => accepts(value), { expected });
  return isRequired ? schema.annotateKey({ expected }) : Schema.UndefinedOr(schema).annotate({ expected });
}

/** Keys that are not `required` may be missing or undefined. */
export function objectOf(
  fields: Record<string, Rule>,
  required: readonly string[] = [],
  expected = "an object",
): Shape {
  const members = Object.entries(fields).map(([key, field]): [string, AnySchema] => [
    key,
    required.includes(key) ? schemaOf(field, true) : Schema.optionalKey(schemaOf(field, false)),
  ]);
  return shapeOf(expected, Schema.Struct(Object.fromEntries(members)));
}

export function recordOf(each: Rule, { isRequired = false } = {}): Shape {
  return shapeOf("an object", Schema.Record(Schema.String, schemaOf(each, isRequired)));
}

export type Problem = { path: string[]; value: unknown } & ({ expected: string } | { knownKeys: string[] });

/** Each value that is wrong, and each key that is not known. Symbol keys are not looked at. */
export function problemsIn(value: unknown, shape: Shape): Problem[] {
  const outcome = decodeUnknownResult(shape.schema)(value, { errors: "all", onExcessProperty: "error" });
  return Result.isFailure(outcome) ? flatten(outcome.failure, [], value) : [];
}

/** For where keys that are not known do no harm. */
export function firstWrong(value: unknown, shape: Shape): Extract<Problem, { expected: string }> | undefined {
  return shape.accepts(value) ? undefined : problemsIn(value, shape).find((problem) => "expected" in problem);
}

function flatten(issue: Issue, path: string[], value: unknown): Problem[] {
  if (issue._tag === "Pointer") {
    const [key] = issue.path;
    return typeof key === "string" && isRecord(value) ? flatten(issue.issue, [...path, key], value[key]) : [];
  }
  if ("issues" in issue && issue.issues.length > 0) return issue.issues.flatMap((each) => flatten(each, path, value));
  if (issue._tag === "UnexpectedKey" && issue.ast._tag === "Objects") {
    return [{ path, value, knownKeys: issue.ast.propertySignatures.map(({ name }) => String(name)) }];
  }
  const annotations = "ast" in issue ? issue.ast.annotations : "annotations" in issue ? issue.annotations : undefined;
  return [{ path, value, expected: String(annotations?.expected) }];
}
