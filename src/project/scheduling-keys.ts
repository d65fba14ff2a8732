import { isRecord } from "../core/json.ts";

/** These decide which attempts run and when, or only describe them. They never change what an attempt does. */
const SCHEDULING_KEYS = ["runs", "earlyExit", "budget", "maxConcurrency", "evals", "description", "labels", "name"];

const SCALAR = String.raw`"[^"\\\n]*"|'[^'\\\n]*'|true|false|-?\d[\d_.]*`;
const TOKEN = String.raw`[A-Za-z_$][\w$]*(?=\s*:)|${SCALAR}`;
const listOf = (item: string): string => String.raw`\s*(?:${item}\s*(?:,\s*|(?=[\]}])))*`;
const LIST = String.raw`\[${listOf(`(?:${SCALAR})`)}\]`;
const RECORD = String.raw`\{${listOf(String.raw`(?:${TOKEN})\s*:\s*(?:${SCALAR})`)}\}`;
const LITERAL = `${SCALAR}|${LIST}|${RECORD}`;
/** An object that is written anywhere else may also be handed to the agent. */
const DEFINITION = /(\bexport\s+default|\bmodule\.exports\s*=|\bdefine(Experiment|Config)\s*\()\s*\{/;

/**
 * An experiment's or config's source without its scheduling keys, so that raising `runs` in the file pays for no attempt
 * twice. A key goes only where it is beyond doubt the definition's own: written once, in the
 * definition, as the very value that it has.
 */
export function withoutSchedulingKeys(source: string, definition: object): string {
  return SCHEDULING_KEYS.reduce((text, key) => withoutKey(text, key, Reflect.get(definition, key)), source);
}

function withoutKey(source: string, key: string, value: unknown): string {
  const property = String.raw`\s*${key}\s*:\s*(${LITERAL})`;
  const matches = [
    ...source.matchAll(new RegExp(String.raw`,${property}(?=\s*[,}])|(?<=\{)${property}(?:\s*,|\s*(?=\}))`, "g")),
  ];
  const [match] = matches;
  if (value === undefined || !match || source.split(new RegExp(String.raw`\b${key}\b`)).length > 2) return source;
  if (!DEFINITION.test(source.slice(0, match.index))) return source;
  const written = [...(match[1] ?? match[2] ?? "").matchAll(new RegExp(TOKEN, "g"))].map(([token]) => valueOf(token));
  const isOwn = JSON.stringify(written) === JSON.stringify((isRecord(value) ? Object.entries(value) : [value]).flat());
  return isOwn ? source.slice(0, match.index) + source.slice(match.index + match[0].length) : source;
}

function valueOf(token: string): string | number | boolean {
  if (/^["']/.test(token)) return token.slice(1, -1);
  if (/^-?\d/.test(token)) return Number(token.replaceAll("_", ""));
  return token === "true" ? true : token === "false" ? false : token;
}
