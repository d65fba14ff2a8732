import { Pacer } from "../../models/pacer.ts";

interface Queue {
  stop(): void;
  charge(costUSD: number): boolean;
}

/** What an experiment's attempts share while they run: how fast they may start, and whether they may go on. */
export class Pace {
  readonly pacer: Pacer;
  /** Why no further turn may start. */
  stoppedBy: string | undefined;
  /** The hashes of the settings of the judges that its attempts need. */
  readonly judges: ReadonlySet<string | undefined>;
  readonly #queue: Queue;

  constructor(experimentId: string, judges: ReadonlySet<string | undefined>, queue: Queue) {
    this.pacer = new Pacer(`the service behind ${experimentId}`);
    this.judges = judges;
    this.#queue = queue;
  }

  stop(cause: string): void {
    this.stoppedBy ??= cause;
    this.#queue.stop();
  }

  /** Counts the cost of a try toward the budget, if that leaves room for another. */
  charge(costUSD = 0): boolean {
    return this.#queue.charge(costUSD);
  }
}
