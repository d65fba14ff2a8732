import { dirname, resolve } from "node:path";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Scope from "effect/Scope";
import type { TurnRecord } from "../../core/evidence.ts";
import type { Cleanup } from "../../core/feedback.ts";
import type { Phase } from "../../core/result.ts";
import { asUpload } from "../../project/code-owner.ts";
import { createSandbox, noSandbox } from "../../sandbox/handle.ts";
import type { Instance } from "../../sandbox/provider.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { SandboxHookContext, SandboxSpec } from "../../sandbox/spec.ts";
import { timedPhase, type Attempt } from "./context.ts";
import { awaiting, type Failure } from "./failure.ts";
import type { Timed } from "./timeline.ts";
import type { Side } from "./user-code.ts";

export const CLEANUP_LIMIT_MS = 30_000;

/** Where a hook or a turn runs, and under which node of the timing tree. */
export interface Site {
  attempt: Attempt;
  instance: Instance | undefined;
  parent: Timed;
  side: Side;
  /** The turn that is under way there. */
  turn?: TurnRecord;
}

export type Step<Value = unknown> = (sandbox: Sandbox, signal: AbortSignal) => Value | Promise<Value>;

interface LabelledStep {
  label: string;
  step: Step;
}

export function viewOf({ attempt, instance, parent, side, turn }: Site, signal: AbortSignal): Sandbox {
  if (!instance) return noSandbox;
  return createSandbox(instance, {
    asUpload,
    localRoot: side === "eval" ? dirname(resolve(attempt.planned.evaluation.file)) : process.cwd(),
    signal,
    feedback: attempt.journal.feedback,
    onCutOutputRead() {
      if (side === "eval") attempt.journal.note({ evalReadCutOutput: true });
      else if (turn) turn.madeFromCutOutput = true;
    },
    onCommand(display) {
      const span = attempt.journal.timeline.child(parent, { kind: "command", label: display });
      return (exitCode) => {
        span.node.command = { display, exitCode };
        span.end(exitCode !== 0);
      };
    },
  });
}

export function hookContext(attempt: Attempt, signal = attempt.user.signal): SandboxHookContext {
  return { ...attempt.journal.feedback, experimentId: attempt.ref.experimentId, signal };
}

/** The hook's sandbox stays usable after it has returned, since its clean-up will need it. */
export function runHook<Value>(site: Site, label: string, step: Step<Value>): Effect.Effect<Value, Failure> {
  return Effect.suspend(() => {
    const { journal, user } = site.attempt;
    const span = journal.timeline.child(site.parent, { kind: "hook", label });
    const hook = awaiting(journal.phaseNow, (signal) =>
      user.enter(site.side, async () => step(viewOf({ ...site, parent: span.node }, signal), signal)),
    );
    return Effect.onExit(hook, (exit) => Effect.sync(() => span.end(Exit.isFailure(exit))));
  });
}

/** Steps to undo a setup. They run newest first, each within its own time limit, and a failure is only a warning. */
export class Teardown {
  readonly #steps: LabelledStep[] = [];

  get isEmpty(): boolean {
    return this.#steps.length === 0;
  }

  add(label: string, step: Step): void {
    this.#steps.push({ label, step });
  }

  /** Takes what a setup hook returned, which may be a clean-up or anything else. */
  addCleanup(returned: void | Cleanup): void {
    if (typeof returned === "function") this.add("cleanup", () => returned());
  }

  run(site: Site): Effect.Effect<void> {
    return undo(site, this.#steps);
  }
}

const undo = Effect.fnUntraced(function* (site: Site, steps: LabelledStep[]) {
  const { journal } = site.attempt;
  for (let next; (next = steps.pop());) {
    const { label, step } = next;
    yield* Effect.catch(journal.within(CLEANUP_LIMIT_MS, runHook(site, label, step)), ({ message }) =>
      Effect.sync(() => {
        site.parent.failed = true;
        journal.warn("teardown-failed", `${label}: ${message}`);
      }),
    );
  }
});

/** A teardown that runs as its own phase when the attempt's scope closes. */
export function teardownPhase(site: Omit<Site, "parent">, phase: Phase): Effect.Effect<Teardown, never, Scope.Scope> {
  return Effect.flatMap(Effect.scope, (scope) => {
    const teardown = new Teardown();
    const run = (): Effect.Effect<void> =>
      teardown.isEmpty ? Effect.void : site.attempt.journal.phase(phase, (parent) => teardown.run({ ...site, parent }));
    return Effect.as(Scope.addFinalizerExit(scope, run), teardown);
  });
}

export const setUpSandbox: (site: Site, spec: SandboxSpec, teardown: Teardown) => Effect.Effect<void, Failure> =
  Effect.fnUntraced(function* (site, spec, teardown) {
    for (const hook of spec.setupHooks) {
      teardown.addCleanup(
        yield* runHook(site, hook.name || "setup", (sandbox) => hook(sandbox, hookContext(site.attempt))),
      );
    }
  });

export function addTeardownHooks(attempt: Attempt, spec: SandboxSpec, teardown: Teardown): void {
  for (const hook of spec.teardownHooks) {
    teardown.add(hook.name || "teardown", (sandbox, signal) => hook(sandbox, hookContext(attempt, signal)));
  }
}

export const setUpEval = Effect.fnUntraced(function* (
  attempt: Attempt,
  instance: Instance,
): Effect.fn.Return<void, Failure, Scope.Scope> {
  const { definition } = attempt.planned.evaluation;
  if (!definition.setup) return;
  const site = { attempt, instance, side: "eval" } as const;
  const teardown = yield* teardownPhase(site, "eval.teardown");
  const cleanup = yield* timedPhase(attempt, "eval.setup", (parent) =>
    runHook({ ...site, parent }, "setup", (sandbox) => definition.setup?.(sandbox, hookContext(attempt))),
  );
  teardown.addCleanup(cleanup);
});
