import type { JSX } from "preact";
import type { Piece } from "../../../core/line-changes.ts";
import { type Params, setParams } from "../route.ts";

/** Markdown takes `__init__.py` for bold text, so it is the reader's choice, and never the default. */
export const wantsMarkdown = (params: Params): boolean => params.text === "markdown";

export function MarkdownSwitch({ params }: { params: Params }): JSX.Element {
  const isOn = wantsMarkdown(params);
  return (
    <button aria-pressed={isOn} onClick={() => setParams({ text: isOn ? undefined : "markdown" })}>
      {isOn ? "Show as written" : "Show as Markdown"}
    </button>
  );
}

/** A line with what changed in it marked. */
export function Pieces({ pieces }: { pieces: Piece[] }): JSX.Element {
  const toElement = ({ text, kind }: Piece): JSX.Element | string =>
    kind === "same" || !text ? text : kind === "changed" ? <mark>{text}</mark> : <span class="tag">{text}</span>;
  return <>{pieces.map(toElement)}</>;
}
