import jsTokens from "js-tokens";
import { isRecord } from "../core/json.ts";

/** These decide which attempts run and when, and are of no use to an agent. */
const SCHEDULING_KEYS = ["runs", "earlyExit", "maxConcurrency", "evals"];
/** Nor do these change what an attempt does, unless the user's code hands them to the agent. */
const TEMPTING_KEYS = ["budget", "description", "labels", "name"];

const DEFINING = String.raw`(?:export default|module \. exports =|define(?:Experiment|Config) \()`;

interface Token {
  /** What stands before it, up to the end of the last comment. */
  comments: string;
  space: string;
  text: string;
}

/**
 * An experiment's or config's source without its scheduling keys, so that raising `runs` in the file pays for no attempt
 * twice. A key goes only where it is beyond doubt the definition's own: written once, as the very value that it has.
 */
export function withoutSchedulingKeys(source: string, definition: object): string {
  const keys = [...SCHEDULING_KEYS, ...TEMPTING_KEYS].filter((key) => Reflect.get(definition, key) !== undefined);
  if (keys.length === 0) return source;
  const kept = keys.reduce((tokens, key) => withoutKey(tokens, key, Reflect.get(definition, key)), tokensOf(source));
  return kept.map(({ comments, space, text }) => comments + space + text).join("");
}

function withoutKey(tokens: Token[], key: string, value: unknown): Token[] {
  const words = tokens.map(({ text }) => text);
  const at = words.indexOf(key);
  if (at !== words.lastIndexOf(key) || !["{", ","].includes(words[at - 1] ?? "") || words[at + 1] !== ":")
    return tokens;
  const end = endOfValue(words, at + 2);
  if (!spells(words.slice(at + 2, end), value)) return tokens;
  if (TEMPTING_KEYS.includes(key) && !isDefinition(words, startOfObject(words, at))) return tokens;

  const [from, to] = words[end] === "," ? [at, end + 1] : [words[at - 1] === "," ? at - 1 : at, end];
  const comments = tokens
    .slice(from, to)
    .map((token) => token.comments)
    .join("");
  const rest = tokens
    .slice(to)
    .map((token, index) => (index > 0 ? token : { ...token, comments: comments + token.comments }));
  return [...tokens.slice(0, from), ...rest];
}

/** The last has no text, and holds what follows the code. */
function tokensOf(source: string): Token[] {
  const tokens: Token[] = [];
  let [comments, space] = ["", ""];
  for (const { type, value } of jsTokens(source)) {
    if (type === "WhiteSpace" || type === "LineTerminatorSequence") space += value;
    else if (type.endsWith("Comment")) [comments, space] = [comments + space + value, ""];
    else {
      tokens.push({ comments, space, text: value });
      [comments, space] = ["", ""];
    }
  }
  return [...tokens, { comments, space, text: "" }];
}

const depthOf = (word = ""): number => (/^[{[(]$/.test(word) ? 1 : /^[}\])]$/.test(word) ? -1 : 0);

function endOfValue(words: string[], start: number): number {
  let [at, depth] = [start, 0];
  while (at < words.length && (depth > 0 || (words[at] !== "," && words[at] !== "}"))) depth += depthOf(words[at++]);
  return at;
}

function startOfObject(words: string[], inside: number): number {
  let [at, depth] = [inside, 0];
  while (at > 0 && depth < 1) depth += depthOf(words[--at]);
  return at;
}

/** The object goes straight to niceeval, or through a constant that nothing else uses. */
function isDefinition(words: string[], start: number): boolean {
  const lead = words.slice(0, start).join(" ");
  const name = /\bconst (\w+)(?: : [^=;]+)? =$/.exec(lead)?.[1];
  if (!name) return new RegExp(`${DEFINING}$`).test(lead);
  const isUsedOnce = words.filter((word) => word === name).length === 2;
  return isUsedOnce && new RegExp(String.raw`${DEFINING} ${name}\b`).test(words.join(" "));
}

/** As a scalar, or a list or record of scalars. */
function spells(words: string[], value: unknown): boolean {
  const written = words.flatMap((word, at) => {
    if (/^[[\]{},:]$/.test(word) || (word === "-" && /^\d/.test(words[at + 1] ?? ""))) return [];
    if (/^["']/.test(word)) return word.slice(1, -1);
    if (words[at + 1] === ":") return word;
    if (word === "true" || word === "false") return word === "true";
    return Number(word.replaceAll("_", "")) * (words[at - 1] === "-" ? -1 : 1);
  });
  return JSON.stringify(written) === JSON.stringify((isRecord(value) ? Object.entries(value) : [value]).flat());
}
