import type { Phase, PhaseTiming, TimingNode } from "../../core/result.ts";

/** An agent in a loop can run commands without end. Past this, they still run but are not listed. */
const MAX_NODES = 5000;

export type Timed = PhaseTiming | TimingNode;

export interface Span<Node extends Timed = Timed> {
  node: Node;
  end(failed?: boolean): void;
}

/** An attempt's phases, with a tree of hooks, turns and commands under each. */
export class Timeline {
  readonly phases: PhaseTiming[] = [];
  readonly #startedAt = performance.now();
  readonly #open = new Set<Span>();
  #nodes = 0;

  get isInTurn(): boolean {
    return [...this.#open].some(({ node }) => "kind" in node && node.kind === "turn");
  }

  elapsedMs(): number {
    return Math.round(performance.now() - this.#startedAt);
  }

  /** A phase that is entered again, as on a retry, adds to its time. */
  phase(name: Phase): Span<PhaseTiming> {
    const earlier = this.phases.find((phase) => phase.name === name);
    const now = this.elapsedMs();
    const node = earlier ?? { name, startOffsetMs: now, durationMs: 0 };
    if (earlier) delete earlier.failed;
    else this.phases.push(node);
    return this.#span(node, now);
  }

  child(parent: Timed, fields: Omit<TimingNode, "id" | "startOffsetMs" | "durationMs">): Span<TimingNode> {
    const node = { id: `n${++this.#nodes}`, ...fields, startOffsetMs: this.elapsedMs(), durationMs: 0 };
    if (fields.kind !== "command" || this.#nodes <= MAX_NODES) (parent.children ??= []).push(node);
    return this.#span(node, node.startOffsetMs);
  }

  /** Whatever is still going was cut short. */
  endAll(): void {
    for (const span of this.#open) span.end(true);
  }

  #span<Node extends Timed>(node: Node, startedAt: number): Span<Node> {
    const span: Span<Node> = {
      node,
      end: (failed) => {
        if (!this.#open.delete(span)) return;
        node.durationMs += this.elapsedMs() - startedAt;
        if (failed) node.failed = true;
      },
    };
    this.#open.add(span);
    return span;
  }
}
