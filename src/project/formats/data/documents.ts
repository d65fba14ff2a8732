import type { Document as YamlDocument } from "yaml";
import { messageOf } from "../../../core/errors.ts";
import { countLineBreaks, flaw } from "../text-file.ts";
import { lossInNumber, repeatedKey, type Loss } from "./losses.ts";

export type Place = readonly (string | number)[];

export interface Document {
  value: unknown;
  /** Where each row starts, in a format that is read by lines. */
  lines?: number[];
  losses: Loss[];
  /** The line of the value at that place, or of the nearest one that holds it. Only errors need it. */
  lineOf(place: Place): Promise<number | undefined>;
}

const YAML_SYNTAX = 'Indent with spaces, and quote text that holds ": " or " #", or starts with a symbol.';

const jsonc = () => import("jsonc-parser/lib/esm/main.js");

export async function parseJsonDocument(path: string, text: string): Promise<Document> {
  const { visit, parseTree, findNodeAtLocation } = await jsonc();
  const lineAt = (offset: number): number => countLineBreaks(text, offset) + 1;
  try {
    return {
      value: JSON.parse(text),
      losses: await lossesInJson(text),
      async lineOf(place) {
        const tree = parseTree(text);
        const node = tree && innermost(place, (steps) => findNodeAtLocation(tree, steps));
        return node && lineAt(node.offset);
      },
    };
  } catch (error) {
    // Node's own message has no line.
    const offsets: number[] = [];
    visit(text, { onError: (_code, offset) => void offsets.push(offset) }, { disallowComments: true });
    const remedy = "JSON has no comments or trailing commas. For one value on each line, use loadJsonl.";
    throw flaw(path, lineAt(offsets[0] ?? 0), `this is not JSON: ${messageOf(error).replace(/\s+/g, " ")}`, remedy);
  }
}

export async function parseJsonLines(path: string, text: string): Promise<Document> {
  const [rows, lines]: [unknown[], number[]] = [[], []];
  for (const [index, line] of text.split(/[\n\r]/).entries()) {
    if (line.trim() === "") continue;
    try {
      rows.push(JSON.parse(line.trim()));
      lines.push(index + 1);
    } catch (error) {
      const remedy = "Each line must be one whole JSON value. For a file that is one array, use loadJson.";
      throw flaw(path, index + 1, `this is not JSON: ${messageOf(error)}`, remedy);
    }
  }
  return { value: rows, lines, losses: await lossesInJson(text), lineOf: async ([row]) => lines[Number(row)] };
}

/** `JSON.parse` rounds numbers and drops repeated keys without a word. The text is valid: one value, or several. */
async function lossesInJson(text: string): Promise<Loss[]> {
  const losses: Loss[] = [];
  const keys: Set<string>[] = [];
  // Wrapped in brackets, all lines are visited as one list. The missing commas are errors, which are ignored.
  const list = `[${text}]`;
  (await jsonc()).visit(list, {
    onObjectBegin: () => void keys.push(new Set()),
    onObjectEnd: () => void keys.pop(),
    onObjectProperty(key, _offset, _length, line) {
      if (keys.at(-1)?.has(key)) losses.push(repeatedKey(key, line + 1));
      keys.at(-1)?.add(key);
    },
    onLiteralValue(value: unknown, offset, length, line) {
      const loss = typeof value === "number" && lossInNumber(list.slice(offset, offset + length), value, line + 1);
      if (loss) losses.push(loss);
    },
  });
  return losses;
}

export async function parseYamlDocument(path: string, text: string): Promise<Document> {
  const { isNode, LineCounter, parseDocument } = await import("yaml");
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { merge: true, prettyErrors: false, lineCounter });
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  const [error] = document.errors;
  if (error) {
    const line = lineAt(error.pos[0]);
    if (error.code === "MULTIPLE_DOCS")
      throw flaw(
        path,
        line,
        "a second YAML document starts here",
        "Join the documents into one list, or split the file.",
      );
    const remedy =
      error.code === "DUPLICATE_KEY" ? 'Give each key once, and start each row of a list with "- ".' : YAML_SYNTAX;
    throw flaw(path, line, error.message, remedy);
  }
  try {
    return {
      // The default refuses a hundred rows that share one anchor.
      value: document.toJS({ maxAliasCount: 1_000_000 }),
      losses: await lossesInYaml(document, lineAt),
      async lineOf(place) {
        const node: unknown = innermost(place, (steps) => document.getIn(steps, true));
        return isNode(node) && node.range ? lineAt(node.range[0]) : undefined;
      },
    };
  } catch (thrown) {
    throw flaw(path, undefined, messageOf(thrown));
  }
}

async function lossesInYaml(document: YamlDocument, lineAt: (offset: number) => number): Promise<Loss[]> {
  const { isScalar, visit } = await import("yaml");
  // For example, YAML takes `!important` for a tag, and leaves it out of the text.
  const losses = document.warnings.map(({ pos, message }): Loss => ({
    line: lineAt(pos[0]),
    cause: message,
    remedy: YAML_SYNTAX,
  }));
  visit(document, {
    Scalar(_key, { value, source = "", range }) {
      const loss = typeof value === "number" && lossInNumber(source, value, lineAt(range?.[0] ?? 0));
      if (loss) losses.push(loss);
    },
    // To YAML, 1 and "1" are two keys.
    Map(_key, { items }) {
      const names = new Set<string>();
      for (const { key } of items) {
        if (!isScalar(key) || typeof key.value === "symbol") continue;
        const name = String(key.value);
        if (names.has(name)) losses.push(repeatedKey(name, lineAt(key.range?.[0] ?? 0)));
        names.add(name);
      }
    },
  });
  return losses;
}

function innermost<Node>(place: Place, find: (steps: (string | number)[]) => Node | undefined): Node | undefined {
  return find([...place]) ?? (place.length > 0 ? innermost(place.slice(0, -1), find) : undefined);
}
