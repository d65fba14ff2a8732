import { messageOf } from "../../../core/errors.ts";
import { countLineBreaks, flaw } from "../text-file.ts";

export type Place = readonly (string | number)[];

export interface Document {
  value: unknown;
  /** Where each row starts, in a format that is read by lines. */
  lines?: number[];
  /** The line of the value at that place, or of the nearest one that holds it. Only errors need it. */
  lineOf(place: Place): Promise<number | undefined>;
}

const YAML_SYNTAX = 'Indent with spaces, and quote text that holds ": " or " #", or starts with a symbol.';

const jsonc = () => import("jsonc-parser/lib/esm/main.js");

export async function parseJsonDocument(path: string, text: string): Promise<Document> {
  const lineAt = (offset: number): number => countLineBreaks(text, offset) + 1;
  try {
    return {
      value: JSON.parse(text),
      async lineOf(place) {
        const { parseTree, findNodeAtLocation } = await jsonc();
        const tree = parseTree(text);
        const node = tree && innermost(place, (steps) => findNodeAtLocation(tree, steps));
        return node && lineAt(node.offset);
      },
    };
  } catch (error) {
    // Node's own message has no line.
    const offsets: number[] = [];
    (await jsonc()).visit(text, { onError: (_code, offset) => void offsets.push(offset) }, { disallowComments: true });
    const remedy = "JSON has no comments or trailing commas. For one value on each line, use loadJsonl.";
    throw flaw(path, lineAt(offsets[0] ?? 0), `this is not JSON: ${messageOf(error).replace(/\s+/g, " ")}`, remedy);
  }
}

export function parseJsonLines(path: string, text: string): Document {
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
  return { value: rows, lines, lineOf: async ([row]) => lines[Number(row)] };
}

export async function parseYamlDocument(path: string, text: string): Promise<Document> {
  const { isNode, parseDocument } = await import("yaml");
  const document = parseDocument(text, { merge: true, prettyErrors: false });
  const lineAt = (offset: number): number => countLineBreaks(text, offset) + 1;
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
      async lineOf(place) {
        const node: unknown = innermost(place, (steps) => document.getIn(steps, true));
        return isNode(node) && node.range ? lineAt(node.range[0]) : undefined;
      },
    };
  } catch (thrown) {
    throw flaw(path, undefined, messageOf(thrown));
  }
}

function innermost<Node>(place: Place, find: (steps: (string | number)[]) => Node | undefined): Node | undefined {
  return find([...place]) ?? (place.length > 0 ? innermost(place.slice(0, -1), find) : undefined);
}
