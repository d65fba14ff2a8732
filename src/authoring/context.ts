import { callerLocation } from "../core/location.ts";
import { requireThreshold } from "../scoring/arguments.ts";
import type { Check } from "../scoring/assertion.ts";
import { grade } from "../scoring/evaluate.ts";
import type { ValueAssertion } from "../scoring/matchers.ts";
import { deferredCheck, headingOf, valueCheck } from "../scoring/value-check.ts";
import type { SandboxHandle, SessionHandle, TestContext } from "./context-types.ts";
import { ConversationView, sessionHandle, startConversation, type Conversation } from "./conversation.ts";
import { needsSandbox, type EvalHost } from "./host.ts";
import { toMetric } from "./metric.ts";
import { inGroup, TestEnded, type Recording } from "./recording.ts";
import { FileReference, sandboxHandle } from "./sandbox-handle.ts";
import { scopedAssertions } from "./scoped-assertions.ts";
import { unknownCountIn } from "./usage.ts";

class ContextView extends ConversationView {
  readonly #host: EvalHost;
  #sandbox: SandboxHandle | undefined;

  constructor(host: EvalHost, conversation: Conversation) {
    super(host, conversation);
    this.#host = host;
  }

  static hostOf(t: TestContext): EvalHost {
    if (#host in t) return t.#host;
    throw new TypeError("a loaded task's test needs the very `t` that niceeval gave, and not a copy of it");
  }

  get sandbox(): SandboxHandle {
    const { sandbox, recording } = this.#host;
    if (!sandbox) throw needsSandbox("t.sandbox");
    return (this.#sandbox ??= sandboxHandle(sandbox, recording));
  }
}

/** For evals that are translated from other formats. */
export const hostOf = (t: TestContext): EvalHost => ContextView.hostOf(t);

export function createContext(host: EvalHost): TestContext {
  const { recording, feedback, signal, model, reasoningEffort, flags } = host;
  const wholeAttempt = () => () => recording.scopeOf(recording.turns);
  const first = startConversation(host, 1);
  let sessions = 1;

  const own: Omit<TestContext, keyof SessionHandle | "sandbox"> = {
    model,
    reasoningEffort,
    flags,
    signal,
    progress: (update) => feedback.progress(update),
    diagnostic: (diagnostic) => feedback.diagnostic(diagnostic),
    log: (message) => feedback.progress({ message }),
    newSession: () => sessionHandle(host, startConversation(host, ++sessions)),
    check: (value, matcher) => recording.record(checkOf(recording, value, matcher), callerLocation(own.check)),
    require: <Value>(value: Value, matcher: ValueAssertion) => recording.track(requireNow(recording, value, matcher)),
    metric: (name, value, options) => recording.addMetric(toMetric(name, value, options)),
    group: (title, body) => recording.track(inGroup(title, async () => body())),
    verify: (gradeCopy, options) => recording.track(host.verify(gradeCopy, options)),
    skip(reason) {
      if (typeof reason !== "string" || reason.trim() === "") throw new TypeError("t.skip() needs a reason");
      recording.skipReason = reason;
      throw new TestEnded(`skipped: ${reason}`);
    },
  };
  return Object.assign(
    new ContextView(host, first),
    scopedAssertions(recording, wholeAttempt, true),
    first.actions,
    own,
  );
}

function checkOf(recording: Recording, value: unknown, matcher: ValueAssertion): Check {
  if (value instanceof FileReference) {
    recording.uncheckedFiles.delete(value);
    return deferredCheck(value.read, matcher);
  }
  const unknown = unknownCountIn(value, recording);
  return unknown ? { ...headingOf(matcher), evaluate: () => unknown } : valueCheck(value, matcher);
}

async function requireNow<Value>(recording: Recording, given: Value, matcher: ValueAssertion): Promise<Awaited<Value>> {
  if (given instanceof FileReference) recording.uncheckedFiles.delete(given);
  const value = given instanceof FileReference ? given.read() : given;
  const check = recording.add({
    ...checkOf(recording, value, matcher),
    severity: "gate",
    optional: false,
    required: true,
  });
  requireThreshold("gate", check.threshold, check.hasOwnScale);
  if ((await grade(check)).outcome !== "passed") throw new TestEnded(`${check.name} did not pass`);
  return (await value) as Awaited<Value>;
}
