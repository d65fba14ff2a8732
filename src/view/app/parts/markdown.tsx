import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChild, h, type JSX } from "preact";
import { useMemo } from "preact/hooks";
import { highlight } from "./highlight.tsx";

/** Parsing can take quadratic time, so longer text is left plain. */
const MAX_CHARACTERS = 20_000;

/** Tokens become elements, never HTML. Markup stays text, and an image is only named, so nothing is fetched. */
export function Markdown({ text }: { text: string }): JSX.Element {
  const elements = useMemo(() => parse(text), [text]);
  return <div class="markdown">{elements}</div>;
}

function parse(text: string): ComponentChild {
  try {
    if (text.length <= MAX_CHARACTERS) return toElements(Lexer.lex(text, { gfm: true }));
  } catch {
    // Thousands of nested quotes overflow the stack.
  }
  return <p>{text}</p>;
}

function toElements(tokens: Token[] = []): ComponentChild[] {
  // The lexer has no extension, so it gives only its own kinds of token.
  return (tokens as MarkedToken[]).map(toElement);
}

function toElement(token: MarkedToken): ComponentChild {
  switch (token.type) {
    case "space":
      return null;
    case "paragraph":
      return <p>{toElements(token.tokens)}</p>;
    case "heading":
      return <p class="heading">{toElements(token.tokens)}</p>;
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, toElements(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "text":
      return token.tokens ? toElements(token.tokens) : token.raw;
    case "escape":
      return token.text;
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <pre>{highlight(token.text.split("\n"), token.lang ?? "").map((line) => [line, "\n"])}</pre>;
    case "list": {
      const items = token.items.map((item) => <li>{toElements(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table":
      return toTable(token);
    case "link":
      // Browsers connect to a link's host on hover, so it is not made a link.
      return [toElements(token.tokens), token.text !== token.href && <span class="muted"> ({token.href})</span>];
    case "image":
      return <span class="muted">[image: {[token.text, token.href].filter(Boolean).join(", ")}]</span>;
    default:
      return token.raw;
  }
}

function toTable({ header, rows }: Tokens.Table): JSX.Element {
  const toRow = (tag: "th" | "td", cells: Tokens.TableCell[]): JSX.Element => (
    <tr>{cells.map(({ tokens }) => h(tag, null, toElements(tokens)))}</tr>
  );
  return (
    <table>
      <thead>{toRow("th", header)}</thead>
      <tbody>{rows.map((cells) => toRow("td", cells))}</tbody>
    </table>
  );
}
