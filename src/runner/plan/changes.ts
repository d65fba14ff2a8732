import { projectPath } from "../../core/location.ts";
import { blameOf, ranAt, type AttemptInputs, type StoredResult } from "../../core/result.ts";
import { OTHER_INPUTS } from "../../project/code-inputs.ts";
import { parseInputKey } from "../../project/input-files.ts";
import { Kind } from "../../project/input-keys.ts";

/** One reason why a stored attempt is out of date. A replay is enough unless the change is on the agent's side. */
export interface Change {
  side: "agent" | "eval" | "grading";
  /** Such as "prompt.md changed". */
  what: string;
  /** An eval may have its own value of it. */
  isEvalSetting?: true;
}

export interface Today {
  inputs: AttemptInputs;
  hashNow(key: string): string;
  nowMs: number;
  maxAgeMs: number | undefined;
}

export function sideOfPart(name: string): Change["side"] {
  return /^eval(:|$)/.test(name) ? "eval" : name === "strict" ? "grading" : "agent";
}

/**
 * What has changed since the attempt ran. If nothing has, it can be reused, though its judge may have to be asked
 * again.
 */
export function changesSince(result: StoredResult, today: Today): Change[] {
  const [then, now] = [result.inputs, today.inputs];
  if (!then) return [{ side: "agent", what: "the stored attempt does not record its inputs" }];
  const changed = (side: Change["side"], name: string): Change => ({ side, what: `${name} changed` });
  const setting = (side: Change["side"], name: string): Change => ({ ...changed(side, name), isEvalSetting: true });
  const inFiles = (side: Change["side"], files: AttemptInputs["files"] = {}): Change[] =>
    Object.keys(files).flatMap((key) => (today.hashNow(key) === files[key] ? [] : changed(side, describeKey(key))));
  const changes = [
    ...changedParts(then.parts, now.parts).map((name) => changed(sideOfPart(name), describePart(name))),
    ...inFiles("eval", then.files),
    ...inFiles("agent", then.agentFiles),
  ];
  if (then.image && now.image && then.image !== now.image) changes.push(setting("agent", "the sandbox's image"));
  if (!endsWithin(result, now.timeoutMs)) changes.push(setting("agent", "the timeout"));
  if (then.judge !== now.judge && hasAnswerWithoutQuestion(result)) changes.push(setting("grading", "the judge"));
  if (then.user !== undefined && then.user !== now.judge) changes.push(setting("agent", "the simulated user's model"));
  // An attempt from the future was timed by a wrong clock, and its age is unknown.
  const ageMs = Math.abs(today.nowMs - Date.parse(ranAt(result) ?? ""));
  if (today.maxAgeMs !== undefined && !(ageMs <= today.maxAgeMs))
    changes.push({ side: "agent", what: "it is older than maxAgeMs" });
  return changes;
}

function changedParts(before: AttemptInputs["parts"], now: AttemptInputs["parts"]): string[] {
  const changed = Object.keys({ ...now, ...before }).filter((name) => before[name] !== now[name]);
  // `eval` sums up the eval's files, so where one of them can be named it says nothing more.
  return changed.some((name) => name.startsWith("eval:")) ? changed.filter((name) => name !== "eval") : changed;
}

const OFF_THE_CLOCK = new Set(["sandbox.queue", "sandbox.prepare", "scoring.evaluate"]);

/** Whether it would have ended as it did under this timeout too. */
function endsWithin({ inputs, original, durationMs, phases = [] }: StoredResult, timeoutMs = Infinity): boolean {
  if (inputs?.timeoutMs === timeoutMs) return true;
  const waits = phases.filter(({ name }) => OFF_THE_CLOCK.has(name));
  const tookMs = original?.durationMs ?? waits.reduce((rest, phase) => rest - phase.durationMs, durationMs);
  return !inputs?.timedOut && (timeoutMs > (inputs?.timeoutMs ?? Infinity) || tookMs <= timeoutMs);
}

/**
 * Whether a judge's answer was stored without its question. An attempt whose judge failed does not count, so that its
 * agent is not paid for again.
 */
function hasAnswerWithoutQuestion(result: StoredResult): boolean {
  return blameOf(result) !== "judge" && result.assertions.some(({ judge, question }) => judge && !question);
}

const SETTING_NAMES: Record<string, string> = {
  eval: "the eval's metadata or diff options",
  agent: "the agent's name or version",
  adapter: "the adapter's options",
  strict: "--strict",
  environment: "the eval's environment",
};

function describePart(name: string): string {
  const [, owner, key] = /^(eval|experiment|config):(.*)$/s.exec(name) ?? [];
  if (key === undefined) return SETTING_NAMES[name] ?? `the ${name}`;
  return key === OTHER_INPUTS ? `a file, variable or package behind the ${owner}` : describeKey(key);
}

const KIND_NAMES = {
  [Kind.variable]: "the variable ",
  [Kind.package]: "the package ",
  [Kind.declared]: "the input ",
  [Kind.code]: "",
};

function describeKey(key: string): string {
  const kind = Object.entries(KIND_NAMES).find(([prefix]) => key.startsWith(prefix));
  if (kind) return kind[1] + key.slice(kind[0].length);
  const { path, aspect } = parseInputKey(key);
  if (aspect === "") return key;
  return `${aspect === "/?" ? "the presence" : "the list of files"} of ${projectPath(path) || "."}`;
}
