import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { messageOf } from "../../core/errors.ts";
import type { Documents, Envelope } from "../documents/types.ts";

const POLL_MS = 1000;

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
      const envelope: Envelope<Documents[Name]> = script.payload
        ? JSON.parse(script.payload)
        : { problem: `${name} is not among these results, or the viewer has stopped` };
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
    let isWanted = true;
    void load(name)
      .then(
        (value) => ({ value }),
        (error: unknown) => ({ problem: messageOf(error) }),
      )
      .then((envelope) => isWanted && setLoaded({ name, envelope }));
    return () => void (isWanted = false);
  }, [name, revision]);
  return loaded?.name === name ? loaded.envelope : undefined;
}

/** Asks the server whether the results have moved on from `shown`. Returns whether it answers. */
export function usePolling(shown: string | undefined, onChange: (revision: string) => void): boolean {
  const [isConnected, setConnected] = useState(true);
  useEffect(() => {
    if (shown === undefined) return undefined;
    let isAsking = false;
    const timer = setInterval(async () => {
      if (isAsking || document.hidden) return;
      isAsking = true;
      const revision = await load("revision").catch(() => undefined);
      isAsking = false;
      setConnected(revision !== undefined);
      if (revision !== undefined && revision !== shown) onChange(revision);
    }, POLL_MS);
    return () => clearInterval(timer);
  }, [shown]);
  return isConnected;
}
