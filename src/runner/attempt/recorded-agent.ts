import * as Effect from "effect/Effect";
import type { TurnRequest } from "../../authoring/host.ts";
import { translationOf } from "../../authoring/translation.ts";
import type { FileChange } from "../../core/changes.ts";
import { uncachedExclusionsOf, type TurnRecord } from "../../core/evidence.ts";
import { hashValue } from "../../core/hash.ts";
import { redactDeep } from "../../core/redact.ts";
import type { Verdict } from "../../core/result.ts";
import { clip } from "../../core/text.ts";
import type { TurnInput } from "../../core/turn.ts";
import type { StoredAttempt } from "../../results/stored-attempt.ts";
import type { TrackedWorkspace } from "../../sandbox/ledger/tracked-workspace.ts";
import { applyChanges } from "../../sandbox/workspace.ts";
import type { Ending } from "../../scoring/verdict.ts";
import type { Attempt } from "./context.ts";
import { awaiting, failure, type Failure } from "./failure.ts";
import { finishTurn, type Player } from "./player.ts";

const OVERRIDE = "Run the agent again, or grade anyway with --allow-incomplete.";

interface Replay {
  attempt: Attempt;
  stored: StoredAttempt;
  workspace: TrackedWorkspace | undefined;
  records: TurnRecord[];
}

function replayError(code: "replay-diverged" | "replay-incomplete" | "restored", message: string): Ending {
  return { code, message, phase: "eval.run" };
}

/** Answers each send from a stored attempt, and makes that turn's changes to the workspace. The agent is never called. */
export const recordedAgent = Effect.fnUntraced(function* (
  attempt: Attempt,
  stored: StoredAttempt,
  workspace: TrackedWorkspace | undefined,
): Effect.fn.Return<Player, Failure> {
  const records = yield* awaiting("eval.run", () => stored.turns());
  if (!records && stored.result.hasEvents)
    yield* failure(
      replayError("replay-incomplete", `${stored.locator} has no record of its turns. Run the agent again.`),
    );
  const replay: Replay = { attempt, stored, workspace, records: records ?? [] };
  attempt.journal.note({ agentSetup: yield* awaiting("eval.run", () => stored.agentSetup()) });
  yield* refuseLoss(replay);

  const setupChanges = records?.find((record) => record.setupChanges)?.setupChanges;
  if (setupChanges && workspace) {
    yield* awaiting("workspace.baseline", () => workspace.beginSetup());
    yield* apply(workspace, setupChanges);
    yield* awaiting("workspace.baseline", () => workspace.endSetup());
  }
  return {
    answer: (request) => answer(replay, request),
    review: (request) => review(replay, request),
    doubt: (verdict) => doubt(replay, verdict),
    trace: Effect.undefined,
    hasTeardown: () => false,
  };
});

const answer = Effect.fnUntraced(function* ({ attempt, records, workspace }: Replay, { turn, session }: TurnRequest) {
  const { label, input } = turn;
  const record = records.find((each) => each.label === label);
  if (!record)
    return yield* diverged(attempt, `the eval now sends turn ${label}, which the record does not have`, input);
  if (hashOfInput(redactDeep(input)) !== hashOfInput(record.input))
    return yield* diverged(attempt, `the eval now sends something else in turn ${label}`, input, record.input);
  yield* apply(workspace, record.changes?.files ?? []);
  session.capture(record.sessionId);
  finishTurn(turn, record);
  Object.assign(turn, {
    sessionId: record.sessionId,
    output: record.output,
    madeFromCutOutput: record.madeFromCutOutput,
  });
});

/** A named file's MIME type is left out, since releases have derived different types from the same name. */
function hashOfInput(input: TurnInput): string {
  return hashValue({
    ...input,
    files: input.files?.map((file) => ({ ...file, mimeType: file.filename ?? file.mimeType })),
  });
}

const review = Effect.fnUntraced(function* (replay: Replay, { turn }: TurnRequest) {
  const { attempt, records, stored } = replay;
  const record = records.find(({ label }) => label === turn.label);
  const [before, now] = [record?.changes, turn.changes];
  if (before && now) now.excluded = before.excluded;
  // Content that was left out of an earlier turn makes every later workspace differ.
  const isComparable = !records.some(({ loss }) => loss?.length);
  if (isComparable && before?.workspaceHash !== now?.workspaceHash)
    yield* diverged(
      attempt,
      `turn ${turn.label} now starts from other files than it did for the agent${changedInputs(replay)}`,
    );
  if (attempt.services.options.restore?.turn === turn.label)
    yield* failure(replayError("restored", "the wanted turn has been played"));
  if (!record?.unfinished) return;
  // The attempt ended in this turn, and no new assertion can change that.
  turn.unfinished = true;
  const { error, laterError } = stored.result;
  yield* failure(error ?? laterError ?? replayError("replay-incomplete", `turn ${turn.label} never finished`));
});

/** An error, if the verdict changed and the cause may be something that the record leaves out. */
function doubt({ attempt, stored, records, workspace }: Replay, verdict: Verdict): Ending | undefined {
  const { journal, planned, services } = attempt;
  const [before, lost] = [stored.result.verdict, uncachedExclusionsOf(records)];
  const sideServices = [...(workspace?.instance.services?.keys() ?? [])];
  const gradesMachine = translationOf(planned.evaluation.definition).gradesMachine || sideServices.length > 0;
  if (lost.length + sideServices.length === 0 || verdict === "errored" || services.options.restore) return undefined;
  const what =
    lost.length > 0
      ? `the agent changed ${clip(lost.join(", "), 500)}, which the record leaves out`
      : `the record leaves out what the agent did in the side services (${sideServices.join(", ")})`;
  const isSame = verdict === before;
  const message = isSame ? what : `${what}, and that may be why this attempt went from ${before} to ${verdict}`;
  const isSuspect = !isSame && (gradesMachine || (before === "passed" && verdict === "failed"));
  if (isSuspect && !services.options.allowIncomplete)
    return replayError("replay-incomplete", `${message}. ${OVERRIDE}`);
  if (!isSame || gradesMachine) journal.warn("replay-incomplete", message);
  return undefined;
}

function refuseLoss({ attempt, stored, records }: Replay): Effect.Effect<void, Failure> {
  const lossy = records.find(({ loss }) => loss?.length);
  if (!lossy) return Effect.void;
  const what = `turn ${lossy.label} of ${stored.locator} was stored ${lossy.loss?.join(" and ")}`;
  if (!attempt.services.options.allowIncomplete)
    return failure(replayError("replay-incomplete", `${what}. ${OVERRIDE}`));
  return Effect.sync(() => attempt.journal.warn("replay-incomplete", what));
}

function apply(workspace: TrackedWorkspace | undefined, changes: readonly FileChange[]): Effect.Effect<void, Failure> {
  const whole = changes.filter(({ after }) => !after || after.bytes);
  return workspace && whole.length > 0
    ? awaiting("sandbox.setup", () => applyChanges(workspace.instance, whole))
    : Effect.void;
}

function changedInputs({ attempt, stored }: Replay): string {
  const [before, now] = [stored.result.inputs?.files ?? {}, attempt.user.reads.eval.toRecord()];
  const changed = Object.keys(now).filter((file) => before[file] !== now[file]);
  return changed.length > 0 ? ` (changed since: ${clip(changed.join(", "), 500)})` : "";
}

/** Restoring a workspace grades nothing, so it goes on as best it can. */
function diverged(
  { services, journal }: Attempt,
  what: string,
  now?: TurnInput,
  recorded?: TurnInput,
): Effect.Effect<void, Failure> {
  return services.options.restore
    ? Effect.sync(() => journal.warn("replay-diverged", what))
    : divergence(what, now, recorded);
}

function divergence(what: string, now?: TurnInput, recorded?: TurnInput): Failure {
  const difference = now ? differenceOf(describeInput(recorded), describeInput(now)) : [];
  return failure(replayError("replay-diverged", [`${what}. Run the agent again.`, ...difference].join("\n")));
}

function describeInput(input: TurnInput | undefined): string {
  if (!input) return "nothing";
  const files = input.files?.map(({ filename, dataBase64 }) => ` + ${filename ?? "a file"} (${hashValue(dataBase64)})`);
  return `${JSON.stringify(input.text)}${files?.join("") ?? ""}${input.responses ? ` ${JSON.stringify(input.responses)}` : ""}`;
}

const CONTEXT_LENGTH = 120;

/** Both texts, from a little before where they part. */
function differenceOf(recorded: string, now: string): string[] {
  let same = 0;
  while (same < now.length && recorded[same] === now[same]) same++;
  const from = Math.max(same - CONTEXT_LENGTH, 0);
  const excerpt = (text: string): string => `${from > 0 ? "…" : ""}${clip(text.slice(from), 3 * CONTEXT_LENGTH)}`;
  return [`recorded: ${excerpt(recorded)}`, `now:      ${excerpt(now)}`];
}
