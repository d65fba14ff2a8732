import { dirname, resolve } from "node:path";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Scope from "effect/Scope";
import type { TurnRecord } from "../../core/evidence.ts";
import type { Cleanup } from "../../core/feedback.ts";
import type { Phase } from "../../core/result.ts";
import { createSandbox, noSandbox } from "../../sandbox/handle.ts";
import type { Instance } from "../../sandbox/provider.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { SandboxHookContext, SandboxSpec } from "../../sandbox/spec.ts";
import { afterwards } from "../effects.ts";
import type { Failure } from "./failure.ts";
import type { Attempt, Side, TimingParent } from "./state.ts";

export const CLEANUP_LIMIT_MS = 30_000;

/** Where a hook or a turn runs, and under which node of the timing tree. */
export interface Site {
  attempt: Attempt;
  instance: Instance | undefined;
  parent: TimingParent;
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
    localRoot: side === "eval" ? dirname(resolve(attempt.planned.evaluation.file)) : process.cwd(),
    signal,
    feedback: attempt.feedback,
    onCutOutput() {
      if (side === "eval") return attempt.recording.noteCutOutput();
      return () => {
        if (turn) turn.madeFromCutOutput = true;
      };
    },
    onCommand(display) {
      const span = attempt.timeline.child(parent, { kind: "command", label: display });
      return (exitCode) => {
        span.node.command = { display, exitCode };
        span.end(exitCode !== 0);
      };
    },
  });
}

export function hookContext(attempt: Attempt, signal = attempt.signal): SandboxHookContext {
  return { ...attempt.feedback, experimentId: attempt.ref.experimentId, signal };
}

/** The hook's sandbox stays usable after it has returned, since its clean-up will need it. */
export function runHook<Value>(site: Site, label: string, step: Step<Value>): Effect.Effect<Value, Failure> {
  return Effect.suspend(() => {
    const span = site.attempt.timeline.child(site.parent, { kind: "hook", label });
    const hook = site.attempt.await((signal) =>
      site.attempt.enter(site.side, async () => step(viewOf({ ...site, parent: span.node }, signal), signal)),
    );
    return afterwards(hook, (exit) => span.end(Exit.isFailure(exit)));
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
  const { attempt } = site;
  for (let next; (next = steps.pop());) {
    const { label, step } = next;
    yield* attempt
      .within(CLEANUP_LIMIT_MS, Effect.interruptible(runHook(site, label, step)))
      .pipe(Effect.catch(({ message }) => Effect.sync(() => attempt.warn("teardown-failed", `${label}: ${message}`))));
  }
});

/** A teardown that runs as its own phase when the attempt's scope closes. */
export function teardownPhase(site: Omit<Site, "parent">, phase: Phase): Effect.Effect<Teardown, never, Scope.Scope> {
  return Effect.flatMap(Effect.scope, (scope) => {
    const teardown = new Teardown();
    const run = (): Effect.Effect<void> =>
      teardown.isEmpty ? Effect.void : site.attempt.phase(phase, (parent) => teardown.run({ ...site, parent }));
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
