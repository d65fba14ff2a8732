// How the first release hashed an attempt's files. FROZEN: it must give the very hashes that are in users' results, and
// it is used only to tell whether those still hold. It leans on nothing that may change.
import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import jsTokens from "js-tokens";
import { isWithin } from "../core/files.ts";
import { compareText, isRecord } from "../core/json.ts";

type Hashes = Record<string, string>;

const sha256 = (data: string | Uint8Array): string => createHash("sha256").update(data).digest("hex");

const short = (text: string): string => sha256(text).slice(0, 16);

export function releasedHashOfValue(value: unknown): string {
  const sorted = (_key: string, member: unknown): unknown =>
    isRecord(member) ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => compareText(a, b))) : member;
  return short(JSON.stringify(value ?? null, sorted));
}

/** `key` is a file's path, or a folder's with `/` for its listing, `/**` for its tree or `/?` for its presence. */
export function releasedHashOfInput(key: string): string {
  const aspect = ["/?", "/**", "/"].find((suffix) => key.endsWith(suffix)) ?? "";
  const path = resolve(key.slice(0, key.length - aspect.length));
  try {
    if (aspect === "") return hashContent(path);
    if (aspect === "/?") return statSync(path).isDirectory() ? "folder" : "file";
    const isInput = (name: string): boolean =>
      !/(^|[\\/])(node_modules|\.git|\.niceeval)($|[\\/])/.test(name) &&
      !(basename(name) === ".env" && isWithin(dirname(join(path, name)), process.cwd()));
    return short(
      JSON.stringify(
        readdirSync(path, { recursive: aspect === "/**", encoding: "utf8" })
          .filter(isInput)
          .sort(),
      ),
    );
  } catch {
    return "missing";
  }
}

function hashContent(path: string): string {
  const target = lstatSync(path).isSymbolicLink() ? readlinkSync(path) : "";
  const file = statSync(path, { throwIfNoEntry: false });
  return file?.isFile() ? short(`${target}:${(file.mode & 0o100) !== 0}:${sha256(readFileSync(path))}`) : short(target);
}

export interface Definition {
  /** The keys that the stored attempt names, where `*` stands for all further files. */
  named: string[];
  /** Today's keys of its modules and of the files that they read. */
  all: string[];
  /** Hashes that are not of a file, such as a row's. */
  given?: Hashes;
  /** For an experiment or the config. */
  settings?: { file: string; definition: object };
}

/** What the release would make of a definition's files today. */
export function releasedHashesOf(
  { named, all, given = {}, settings }: Definition,
  hashOf = releasedHashOfInput,
): Hashes {
  const ownKey = settings && relative(process.cwd(), realpathSync(settings.file)).replaceAll(sep, "/");
  const hash = (key: string): string =>
    settings && key === ownKey
      ? short(withoutSchedulingKeys(readFileSync(key, "utf8"), settings.definition))
      : hashOf(key);
  const depth = (key: string): number => key.split("/").length;
  const rest = (): string[] =>
    [...new Set(all)].filter((key) => !named.includes(key)).sort((a, b) => depth(a) - depth(b) || compareText(a, b));
  const hashes = named.map((key) => [
    key,
    key === "*" ? releasedHashOfValue(rest().map((each) => [each, hash(each)])) : (given[key] ?? hash(key)),
  ]);
  return Object.fromEntries(hashes);
}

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
function withoutSchedulingKeys(source: string, definition: object): string {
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
