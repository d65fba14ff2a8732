import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { messageOf } from "../../core/errors.ts";
import type { Documents, Envelope, LabelRequest, Labels } from "../documents/types.ts";

const POLL_MS = 1000;

/** False in an export, which has no server behind it. */
export const isServed = document.documentElement.dataset.kind === "served";

/** Hears of each poll that the server answers. */
const polls = new EventTarget();

class NoAnswer extends Error {}

declare global {
  interface HTMLScriptElement {
    /** Set by a document's script. */
    payload?: string;
  }
}

/** Documents are loaded again when this changes. */
export const Revision = createContext<string | undefined>(undefined);

export function load<Name extends keyof Documents>(name: Name): Promise<Documents[Name]> {
  return new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = `data/${name}.js`;
    script.onload = script.onerror = () => {
      script.remove();
      const why = isServed
        ? "the viewer did not answer. It loads when the viewer is back"
        : `${name} is not in this export`;
      if (!script.payload) return reject(new NoAnswer(why));
      const envelope: Envelope<Documents[Name]> = JSON.parse(script.payload);
      if ("value" in envelope) resolve(envelope.value);
      else reject(new Error(envelope.problem));
    };
    document.head.append(script);
  });
}

/** Undefined while it first loads. A document stays on screen until its newer revision has come. */
export function useDocument<Name extends keyof Documents>(name: Name): Envelope<Documents[Name]> | undefined {
  const revision = useContext(Revision);
  const [loaded, setLoaded] = useState<{ name: Name; envelope: Envelope<Documents[Name]> }>();
  useEffect(() => {
    const wanted = new AbortController();
    const { signal } = wanted;
    const onError = (error: unknown): void => {
      if (signal.aborted) return;
      const isDown = error instanceof NoAnswer;
      if (isDown) polls.addEventListener("answer", ask, { once: true, signal });
      setLoaded((shown) =>
        isDown && shown?.name === name ? shown : { name, envelope: { problem: messageOf(error) } },
      );
    };
    const ask = (): void =>
      void load(name).then((value) => signal.aborted || setLoaded({ name, envelope: { value } }), onError);
    ask();
    return () => wanted.abort();
  }, [name, revision]);
  return loaded?.name === name ? loaded.envelope : undefined;
}

/** For a document that the page can do without. */
export function useValue<Name extends keyof Documents>(name: Name): Documents[Name] | undefined {
  const envelope = useDocument(name);
  return envelope && "value" in envelope ? envelope.value : undefined;
}

/** Resolves to the labels as they then are. */
export async function saveLabel(request: LabelRequest): Promise<Labels> {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch("labels", { method: "POST", headers, body: JSON.stringify(request) });
  if (response.status === 403) throw new Error(await response.text());
  const envelope: Envelope<Labels> = await response.json();
  if ("problem" in envelope) throw new Error(envelope.problem);
  return envelope.value;
}

/** Asks the server whether the results have moved on from `shown`. Returns whether it answers. */
export function usePolling(shown: string | undefined, onChange: (revision: string) => void): boolean {
  const [isConnected, setConnected] = useState(true);
  useEffect(() => {
    if (!isServed) return undefined;
    let isAsking = false;
    const timer = setInterval(async () => {
      if (isAsking || document.hidden) return;
      isAsking = true;
      const revision = await load("revision").catch(() => undefined);
      isAsking = false;
      setConnected(revision !== undefined);
      if (revision === undefined) return;
      polls.dispatchEvent(new Event("answer"));
      if (revision !== shown) onChange(revision);
    }, POLL_MS);
    return () => clearInterval(timer);
  }, [shown]);
  return isConnected;
}
