import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { linkWith, type Params, setParams } from "../route.ts";

const COPIED_MS = 1500;

export function Card(props: { title: string; aside?: ComponentChildren; children: ComponentChildren }): JSX.Element {
  return (
    <section class="card">
      <div class="card-head">
        <h2>{props.title}</h2>
        {props.aside}
      </div>
      {props.children}
    </section>
  );
}

/** A wide table, which scrolls sideways in a narrow window. */
export function Table({ children, kind }: { children: ComponentChildren; kind?: string }): JSX.Element {
  return (
    <div class="scrolls" tabIndex={0}>
      <table class={kind}>{children}</table>
    </div>
  );
}

/** An id that wraps after its slashes, and not in the middle of a word. */
export function breakable(id: string): ComponentChildren {
  return id.split(/(?<=\/)/).map((part) => [part, <wbr />]);
}

export function Headings({ names }: { names: string[] }): JSX.Element {
  return (
    <thead>
      <tr>{names.map((name) => (name ? <th scope="col">{breakable(name)}</th> : <td />))}</tr>
    </thead>
  );
}

interface Bound {
  label: string;
  /** The parameter of the URL that holds the value. */
  name: string;
  params: Params;
}

export const named = (values: string[]): [string, string][] => values.map((value) => [value, value]);

/** Each option is a value and its text. `clears` names the parameters that a new choice makes void. */
export function Choice(props: Bound & { options: [string, string][]; clears?: string[] }): JSX.Element {
  const { label, name, params, clears = [] } = props;
  const chosen = params[name] ?? "";
  const isOffered = props.options.some(([value]) => value === chosen);
  const options = isOffered ? props.options : [[chosen, chosen ? `${chosen} (not found)` : "choose"], ...props.options];
  const cleared = Object.fromEntries(clears.map((other) => [other, undefined]));
  return (
    <label class="choice">
      <span>{label}</span>
      <select
        aria-label={label}
        value={chosen}
        onChange={({ currentTarget }) => setParams({ ...cleared, [name]: currentTarget.value })}
      >
        {options.map(([value, text]) => (
          <option value={value}>{text}</option>
        ))}
      </select>
    </label>
  );
}

export function Search({ label, name, params, onEnter }: Bound & { onEnter?: (isBack: boolean) => void }): JSX.Element {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={`${label} ( / )`}
      value={params[name] ?? ""}
      onInput={({ currentTarget }) => setParams({ [name]: currentTarget.value, page: undefined })}
      onKeyDown={({ key, shiftKey }) => key === "Enter" && onEnter?.(shiftKey)}
    />
  );
}

export function NumberInput({ label, name, params }: Bound): JSX.Element {
  return (
    <input
      type="number"
      step="any"
      aria-label={label}
      placeholder={label}
      value={params[name] ?? ""}
      onChange={({ currentTarget }) => setParams({ [name]: currentTarget.value, page: undefined })}
    />
  );
}

export function pageOf<T>(items: T[], size: number, params: Params): { shown: T[]; pager: JSX.Element | null } {
  const last = Math.max(1, Math.ceil(items.length / size));
  const page = Math.min(last, Math.max(1, Math.floor(Number(params.page)) || 1));
  const step = (to: number, text: string): JSX.Element =>
    to >= 1 && to <= last ? (
      <a class="button" href={linkWith({ page: String(to) })}>
        {text}
      </a>
    ) : (
      <button disabled>{text}</button>
    );
  const pager = (
    <div class="pager">
      {step(page - 1, "Previous")}
      <span>
        Page {page} of {last}
      </span>
      {step(page + 1, "Next")}
    </div>
  );
  return { shown: items.slice((page - 1) * size, page * size), pager: last > 1 ? pager : null };
}

export function CopyButton({ text, label, title }: { text: string; label: string; title?: string }): JSX.Element {
  const [outcome, setOutcome] = useState<string>();
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome("Copied");
    } catch {
      prompt("This page may not use the clipboard. Copy it from here:", text);
    }
    setTimeout(() => setOutcome(undefined), COPIED_MS);
  };
  return (
    <button onClick={() => void copy()} title={title} aria-live="polite">
      {outcome ?? label}
    </button>
  );
}

export function Command({ purpose, command }: { purpose: string; command: string }): JSX.Element {
  return (
    <div class="command">
      <div>
        <div class="muted">{purpose}</div>
        <code>{command}</code>
      </div>
      <CopyButton text={command} label="Copy" title={command} />
    </div>
  );
}
