import type { ComponentChild, JSX } from "preact";
import { useMemo } from "preact/hooks";
import { counterpartsIn, nearChanges, piecesOfLine } from "../../../core/line-changes.ts";
import type { Attempt, ChangedFile } from "../../documents/types.ts";
import { useDocument } from "../data.ts";
import { Pieces } from "../parts/agent-text.tsx";
import { highlight, languageOf } from "../parts/highlight.tsx";
import { Empty, Loaded, Notice } from "../parts/notices.tsx";
import { VirtualList } from "../parts/virtual-list.tsx";
import { linkWith, type Params } from "../route.ts";

/** Lines are highlighted this many at a time, as they come into view. */
const BLOCK_LINES = 60;
/** A browser takes seconds to wrap a line of megabytes, such as a minified file. */
const MAX_LINE = 5000;
/** In a longer line, how many characters are shown on each side of a change. */
const CONTEXT = 80;
const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

/** A file's heading, or with `at`, one line of its patch. */
interface Row {
  file: ChangedFile;
  at?: number;
  before?: number;
  after?: number;
  /** The other version of a line that was changed. */
  counterpart?: string;
}

export function Changes({ attempt, params }: { attempt: Attempt; params: Params }): JSX.Element {
  const { locator, changedFiles, exclusions } = attempt;
  return (
    <>
      {exclusions && <Notice>{exclusions}</Notice>}
      {changedFiles > 0 && <StoredChanges locator={locator} chosen={params.file} />}
      {changedFiles === 0 && !exclusions && <Empty>No change to a file was stored with this attempt.</Empty>}
    </>
  );
}

function StoredChanges({ locator, chosen }: { locator: string; chosen?: string }): JSX.Element {
  return (
    <Loaded from={useDocument(`changes/${locator}`)}>{(files) => <Patches files={files} chosen={chosen} />}</Loaded>
  );
}

function Patches({ files, chosen }: { files: ChangedFile[]; chosen?: string }): JSX.Element {
  const rows = useMemo(() => files.flatMap(rowsOf), [files]);
  const jumpTo = useMemo(
    () => (chosen ? rows.findIndex(({ file, at }) => at === undefined && keyOf(file) === chosen) : -1),
    [rows, chosen],
  );
  return (
    <div class="changes">
      <div class="card files">
        <VirtualList label="Changed files" items={files} rowHeight={32}>
          {(file, at) => (
            <>
              {files[at - 1]?.turn !== file.turn && <div class="turn">Turn {file.turn}</div>}
              <a href={linkWith({ file: keyOf(file) })} aria-current={keyOf(file) === chosen} title={file.path}>
                <span>{file.path}</span>
                <LineCounts file={file} />
              </a>
            </>
          )}
        </VirtualList>
      </div>
      <div class="card">
        <VirtualList label="Patches" items={rows} rowHeight={20} jumpTo={jumpTo < 0 ? undefined : jumpTo}>
          {(row) => <PatchRow {...row} />}
        </VirtualList>
      </div>
    </div>
  );
}

function keyOf({ turn, path }: ChangedFile): string {
  return `${turn}:${path}`;
}

function rowsOf(file: ChangedFile): Row[] {
  let [before, after] = [1, 1];
  const counterparts = counterpartsIn(file.lines);
  const lines = file.lines.map((line, at): Row => {
    const sign = line.charAt(0);
    const hunk = sign === "@" && /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    return {
      file,
      at,
      counterpart: file.lines[counterparts.get(at) ?? -1],
      before: " -".includes(sign) ? before++ : undefined,
      after: " +".includes(sign) ? after++ : undefined,
    };
  });
  return [{ file }, ...lines];
}

function LineCounts({ file }: { file: ChangedFile }): JSX.Element {
  const [added, removed] = useMemo(
    () => ["+", "-"].map((sign) => file.lines.filter((line) => line.startsWith(sign)).length),
    [file],
  );
  return (
    <span class="line-counts">
      {added ? <span class="rose">+{added}</span> : null} {removed ? <span class="fell">−{removed}</span> : null}
    </span>
  );
}

function PatchRow({ file, at, before, after, counterpart }: Row): JSX.Element {
  if (at === undefined) {
    return (
      <div class="patch-head">
        <code>{file.path}</code>
        <span class="muted">{`${file.notes} in turn ${file.turn}`}</span>
      </div>
    );
  }
  const line = file.lines[at] ?? "";
  const isCode = before !== undefined || after !== undefined;
  return (
    <div class={`code-line ${KINDS[line.charAt(0)] ?? ""}`}>
      <span class="number">{before}</span>
      <span class="number">{after}</span>
      <span class="sign">{isCode && line.charAt(0)}</span>
      <code>{isCode ? <Code file={file} at={at} counterpart={counterpart} /> : line}</code>
    </div>
  );
}

/** A changed line has its changes marked in place of colours, and is shortened around them. */
function Code({ file, at, counterpart }: Row & { at: number }): JSX.Element {
  const line = file.lines[at] ?? "";
  const pieces = useMemo(() => piecesOfLine(line, counterpart), [line, counterpart]);
  if (pieces) return <Pieces pieces={line.length > MAX_LINE ? nearChanges(pieces, CONTEXT) : pieces} />;
  return (
    <>
      {paintedLine(file, at)}
      {line.length > MAX_LINE && (
        <span class="tag">{line.length - MAX_LINE} more characters: niceeval show --diff</span>
      )}
    </>
  );
}

const painted = new WeakMap<ChangedFile, Map<number, ComponentChild[][]>>();

function paintedLine(file: ChangedFile, at: number): ComponentChild {
  const start = at - (at % BLOCK_LINES);
  const blocks = painted.get(file) ?? new Map<number, ComponentChild[][]>();
  const code = (): string[] => file.lines.slice(start, start + BLOCK_LINES).map((line) => line.slice(1, MAX_LINE));
  const block = blocks.get(start) ?? highlight(code(), languageOf(file.path));
  painted.set(file, blocks.set(start, block));
  return block[at - start];
}
