import type { ComponentChildren, JSX } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { messageOf } from "../../../core/errors.ts";
import type { Envelope } from "../../documents/types.ts";

export function Notice({ children }: { children: ComponentChildren }): JSX.Element {
  return (
    <p class="notice" role="status">
      {children}
    </p>
  );
}

export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="empty">{children}</p>;
}

export function Loaded<T>({
  from,
  children,
}: {
  from?: Envelope<T>;
  children: (value: T) => JSX.Element;
}): JSX.Element {
  if (!from) return <p class="empty loading">Loading…</p>;
  return "value" in from ? children(from.value) : <Notice>Cannot show this: {from.problem}</Notice>;
}

/** Damaged results spoil only the part of the page that shows them. */
export function Boundary({ children }: { children: ComponentChildren }): JSX.Element {
  const [error] = useErrorBoundary();
  return error ? <Notice>Cannot show this, since its data is damaged: {messageOf(error)}</Notice> : <>{children}</>;
}
