import { Fault } from "../../core/errors.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { hashValue, shortHash } from "../../core/hash.ts";
import { redact } from "../../core/redact.ts";
import { line, plural, shellWord } from "../../core/text.ts";
import { Repository, type Commit } from "../../project/formats/git/repository.ts";
import { SETUP_FAILED } from "../../project/formats/git/setup.ts";
import { INSTRUCTION_FILE, type Recipe, type Task } from "../../project/formats/git/task.ts";
import { block, indent } from "../../reporters/format.ts";
import { providerOf, type SandboxSpec } from "../../sandbox/spec.ts";
import type { JobContext } from "../worker/context.ts";
import { Examiner } from "./examine.ts";
import type { TasksRequest } from "./request.ts";
import { TaskFolder } from "./task-folder.ts";
import { trialsIn } from "./trial.ts";

const MARKS = { added: "✓", present: "=", "passed-over": "-", rejected: "✗", "rejected-earlier": "✗", untried: "?" };

interface Outcome {
  kind: keyof typeof MARKS;
  note: string;
  log?: string;
}

/** Goes from the newest commit to the oldest. Each outcome is stored at once, so a run that is cut short can go on. */
export async function tasksFromGit(request: TasksRequest, context: JobContext): Promise<ExitCode> {
  const { project, outbox, signal } = context;
  const repository = await Repository.around(request.folder);
  const history = await repository.history(request.since);
  const folder = new TaskFolder(request.out, await settingsOf(request.recipe, project.config.sandbox));
  const examiner = new Examiner(repository, request.recipe, trialsIn(context, repository));
  outbox.print([`${plural(history.length, "commit")} of ${line(repository.root)}, newest first:`, ""]);

  const kinds: Outcome["kind"][] = [];
  const count = (...wanted: Outcome["kind"][]): number => kinds.filter((kind) => wanted.includes(kind)).length;
  for (const id of history) {
    if (count("added", "present") >= request.limit) break;
    signal.throwIfAborted();
    const commit = await repository.commit(id);
    // Its tests may take minutes, so the commit is named first.
    outbox.print([`${id.slice(0, 8)} ${line(commit.message.split("\n")[0] ?? "", 100)}`]);
    const { kind, note, log = "" } = await consider(commit, folder, examiner);
    outbox.print(
      indent([`${MARKS[kind]} ${line(redact(note), 500)}`, ...(log ? indent(block(redact(log), 40), 4) : [])]),
    );
    kinds.push(kind);
  }
  if (count("present") > 0) folder.writeEvalFile();
  outbox.print(["", ...summaryOf(count, folder, history.length - kinds.length)]);
  return count("untried") > 0 ? ExitCode.noAnswer : count("added", "present") > 0 ? ExitCode.holds : ExitCode.fails;
}

/** A hash of every setting that could change the outcome of a commit's tests. */
async function settingsOf(recipe: Recipe, sandbox: SandboxSpec | undefined): Promise<string> {
  const hooks = sandbox && [...sandbox.prepareHooks, ...sandbox.setupHooks].map(String);
  return shortHash(hashValue([recipe, hooks, sandbox && (await (await providerOf(sandbox)).identity())]));
}

async function consider(commit: Commit, folder: TaskFolder, examiner: Examiner): Promise<Outcome> {
  if (folder.has(commit.id)) return { kind: "present", note: "already a task" };
  const earlier = folder.earlierReason(commit.id);
  if (earlier) return { kind: "rejected-earlier", note: `${earlier} (from an earlier run)` };
  const reasonToSkip = await examiner.reasonToSkip(commit);
  if (reasonToSkip) return { kind: "passed-over", note: reasonToSkip };
  try {
    const found = await examiner.examine(commit);
    if ("reason" in found) {
      folder.note(commit.id, redact(found.reason));
      return { kind: "rejected", note: found.reason, log: found.log };
    }
    folder.add(found, commit);
    return { kind: "added", note: `added: ${describe(found)}` };
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    // Neither outcome is stored, since the cause may be temporary: a registry that is down, or a sandbox that was lost.
    if (error.code === SETUP_FAILED) return { kind: "rejected", note: "its setup fails", log: error.message };
    return { kind: "untried", note: `it could not be tried (${error.code})`, log: error.message };
  }
}

function describe({ fix, keep }: Task): string {
  if (fix.length + keep.length === 0)
    return "graded by the exit code, as the test command gave neither TAP nor a --report";
  return `${plural(fix.length, "test")} to fix, ${keep.length} to keep passing`;
}

function summaryOf(count: (...kinds: Outcome["kind"][]) => number, folder: TaskFolder, unseen: number): string[] {
  const parts = [
    `${plural(count("added"), "task")} added to ${line(folder.path)}`,
    count("present") > 0 && `${count("present")} there already`,
    `${plural(count("passed-over", "rejected", "rejected-earlier"), "commit")} left out`,
    count("untried") > 0 && `${count("untried")} not tried`,
  ];
  return [
    `${parts.filter(Boolean).join(", ")}.`,
    unseen > 0 && `It stopped at the limit, before ${plural(unseen, "older commit")}. Raise --limit to go on.`,
    count("rejected-earlier") > 0 && `To try the commits of an earlier run again, delete ${line(folder.triedFile)}.`,
    count("added") > 0 && `Next: review each ${INSTRUCTION_FILE}, then run \`niceeval check ${shellWord(folder.id)}\`.`,
  ].filter((text) => text !== false);
}
