import { messageOf, UsageError } from "../../core/errors.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { printable } from "../../core/text.ts";
import { warn, write } from "../../reporters/output.ts";
import { table } from "../../reporters/style.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { accessTo } from "../../sandbox/access.ts";
import { beginVisit, forgetKept, keptId, type KeptRecord, listKept, writeKept } from "../../sandbox/kept.ts";
import { INTERRUPT_SIGNALS } from "../protocol.ts";

const BEST_SHELL = ["/bin/sh", "-c", "command -v bash >/dev/null && exec bash; exec sh"];

export const say = (line: string): void => write(process.stdout, `${printable(line)}\n`);

export function keptRecords(): KeptRecord[] {
  return listKept(RESULTS_DIR, warn);
}

/**
 * `target` is a locator, or the start of our id or the provider's. If an attempt was restored twice, the newest sandbox
 * is chosen.
 */
export function findKept(target: string, records = keptRecords()): KeptRecord {
  const matches = records.filter(
    (record) =>
      (record.locator === target && !record.role) ||
      (target && [keptId(record), record.sandboxId].some((id) => id.startsWith(target))),
  );
  const newest = matches.at(-1);
  const isOneAttempt = matches.every(({ locator, evalId }) => locator === target && evalId === newest?.evalId);
  if (newest && (matches.length === 1 || isOneAttempt)) return newest;
  const names = matches.map((record) => `${keptId(record)} (${record.evalId})`);
  if (matches.length > 1) throw new UsageError(`${target} could be any of ${names.join(", ")}`);
  const rebuild = target.startsWith("@")
    ? ` \`niceeval sandbox restore ${target}\` rebuilds an attempt's workspace.`
    : "";
  throw new UsageError(`no kept sandbox ${target}`, `\`niceeval sandbox list\` shows those that were kept.${rebuild}`);
}

export async function list(): Promise<ExitCode> {
  const records = keptRecords();
  if (records.length === 0) {
    say("No sandbox is kept. `niceeval run --keep-sandbox` keeps those of attempts that do not pass.");
    return ExitCode.holds;
  }
  const header = ["ID", "STATE", "PROVIDER", "LOCATOR", "VERDICT", "EXPERIMENT", "EVAL", "KEPT", "EXPIRES"];
  for (const row of table(await Promise.all(records.map(rowOf)), header)) say(row);
  return ExitCode.holds;
}

async function rowOf(record: KeptRecord): Promise<string[]> {
  const { provider, sandboxId, locator, verdict, experimentId = "", evalId, keptAt, expiresAt = "" } = record;
  const state = await accessTo(provider)
    .then((access) => access.state(sandboxId))
    .catch((error: unknown) => {
      warn(`${keptId(record)}: ${messageOf(error)}`);
      return "unknown";
    });
  return [
    keptId(record),
    state,
    provider,
    locator,
    verdict,
    experimentId,
    record.role ? `${evalId} (${record.role})` : evalId,
    keptAt,
    expiresAt,
  ];
}

export async function enter(target: string, command: string[], leaveRunning: boolean): Promise<number> {
  const record = findKept(target);
  const terminal = command.length === 0;
  if (terminal && !process.stdin.isTTY) {
    throw new UsageError("a shell needs a terminal", `To run one command: niceeval sandbox enter ${target} -- ls`);
  }
  const access = await accessTo(record.provider);
  if ((await access.state(record.sandboxId)) === "expired") {
    throw new UsageError(
      `the sandbox ${keptId(record)} has expired`,
      `\`niceeval sandbox restore ${record.locator}\` rebuilds its workspace, and \`niceeval sandbox stop ${target}\` forgets it.`,
    );
  }
  const leave = beginVisit(RESULTS_DIR, record);
  const interrupted = new Promise<number>((resolve) => {
    for (const signal of INTERRUPT_SIGNALS) process.once(signal, () => resolve(ExitCode.interrupted));
  });
  try {
    await access.wake(record.sandboxId);
    return await Promise.race([
      access.attach(record.sandboxId, terminal ? BEST_SHELL : command, { terminal }),
      interrupted,
    ]);
  } finally {
    if (!leave().othersRemain && !leaveRunning) await suspend(record);
  }
}

async function suspend(record: KeptRecord): Promise<void> {
  try {
    const kept = await (await accessTo(record.provider)).suspend(record.sandboxId);
    writeKept(RESULTS_DIR, { ...record, ...kept });
    if (kept.state === "alive")
      warn(`the sandbox is still running${kept.expiresAt ? `, until ${kept.expiresAt}` : ""}`);
  } catch (error) {
    warn(`the sandbox could not be suspended, and may still be running: ${messageOf(error)}`);
  }
}

/** A sandbox that could not be destroyed stays on record. */
export async function stop(targets: string[], all: boolean): Promise<ExitCode> {
  if (all === targets.length > 0) throw new UsageError("name the sandboxes to stop, or pass --all, but not both");
  const records = keptRecords();
  const chosen = all ? records : [...new Set(targets.map((target) => findKept(target, records)))];
  if (chosen.length === 0) say("No sandbox is kept.");
  let exitCode: ExitCode = ExitCode.holds;
  for (const record of chosen) {
    try {
      await (await accessTo(record.provider)).destroy(record.sandboxId);
      forgetKept(RESULTS_DIR, record);
      say(`stopped ${keptId(record)} (${record.evalId})`);
    } catch (error) {
      warn(`cannot stop ${keptId(record)}: ${messageOf(error)}`);
      exitCode = ExitCode.noAnswer;
    }
  }
  return exitCode;
}
