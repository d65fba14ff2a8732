import { Fault } from "../core/errors.ts";
import { withSignalOf } from "../core/lazy-signal.ts";
import { callerLocation } from "../core/location.ts";
import { grade } from "../scoring/evaluate.ts";
import type { ValueAssertion } from "../scoring/matchers.ts";
import { isPending } from "../scoring/soon.ts";
import { valueCheck, type Subject } from "../scoring/value-check.ts";
import type { SandboxHandle, SessionHandle, TestContext } from "./context-types.ts";
import { ConversationView, sessionHandle, startConversation, type Conversation } from "./conversation.ts";
import type { EvalHost } from "./host.ts";
import { inGroup, TestEnded, type Recording } from "./recording.ts";
import { FileReference, sandboxHandle } from "./sandbox-handle.ts";
import { scopedAssertions } from "./scoped-assertions.ts";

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
  const { recording, feedback, cancellation, model, reasoningEffort, flags } = host;
  const wholeAttempt = () => () => recording.scopeOf(recording.turns);
  const first = startConversation(host, 1);
  let sessions = 1;

  const own: Omit<TestContext, keyof SessionHandle | "sandbox" | "signal"> = {
    model,
    reasoningEffort,
    flags,
    progress: (update) => feedback.progress(update),
    diagnostic: (diagnostic) => feedback.diagnostic(diagnostic),
    log: (message) => feedback.progress({ message }),
    newSession: () => sessionHandle(host, startConversation(host, ++sessions)),
    check: (value, matcher) =>
      recording.record(valueCheck(subjectOf(recording, value), matcher, recording), callerLocation(own.check)),
    require: (value, matcher) => recording.track(requireNow(recording, value, matcher)),
    group: (title, body) => recording.track(inGroup(title, async () => body())),
    verify: (gradeCopy, options) => recording.track(host.verify(gradeCopy, options)),
    skip(reason) {
      if (typeof reason !== "string" || reason.trim() === "") throw new TypeError("t.skip() needs a reason");
      recording.skipReason = reason;
      throw new TestEnded(`skipped: ${reason}`);
    },
  };
  const view = withSignalOf(cancellation, new ContextView(host, first));
  return Object.assign(view, scopedAssertions(recording, wholeAttempt), first.actions, own);
}

export function needsSandbox(what: string): Fault {
  const remedy = "Define it with defineSandboxAgent, or leave this eval out of the experiment's `evals`.";
  return new Fault(`${what} needs a sandbox, and this agent is a direct one. ${remedy}`, {
    code: "sandbox-required",
    blame: "eval",
  });
}

function subjectOf(recording: Recording, value: unknown): Subject {
  if (value instanceof FileReference) return { read: value.read, doubt: () => undefined };
  let { cutGap } = recording;
  const settled = isPending(value) ? Promise.resolve(value).finally(() => void ({ cutGap } = recording)) : value;
  return { read: () => settled, doubt: () => cutGap };
}

async function requireNow<Value>(recording: Recording, value: Value, matcher: ValueAssertion): Promise<Awaited<Value>> {
  const subject = subjectOf(recording, value);
  const check = recording.add({ ...valueCheck(subject, matcher, recording), severity: "gate", optional: false });
  const evaluation = check.evaluate();
  // Scoring later gives this same answer, whatever happens to the value.
  check.evaluate = () => evaluation;
  const { result } = await grade(check);
  if (result.outcome !== "passed") throw new TestEnded(`${check.name} did not pass`);
  return (await subject.read()) as Awaited<Value>;
}
