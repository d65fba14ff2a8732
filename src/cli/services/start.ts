import { spawn } from "node:child_process";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { messageOf, UsageError } from "../../core/errors.ts";
import { redact, registeredSecrets } from "../../core/redact.ts";
import { line } from "../../core/text.ts";
import { unwritable } from "../../results/disk.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import type { DeclaredService } from "../../runner/app.ts";
import { isOwnerDead, ownerOf } from "../../sandbox/owner.ts";
import { SUPERVISOR_VARIABLE } from "../protocol.ts";
import { waitUntil, type KeeperOrders, type KeptService } from "./kept.ts";
import { ask, type Answer } from "./probe.ts";

const DEFAULT_TIMEOUT_MS = 60_000;
const POLL_MS = 50;
const PROBE_LIMIT_MS = 2000;
/** How long to wait for the keeper to log how the command ended. */
const EXIT_LOG_WAIT_MS = 1000;
const SHOWN_LINES = 20;

export function startService(service: DeclaredService, key: string): KeptService {
  const { command, address, file } = service;
  const [cwd, log] = [resolve(service.cwd ?? "."), resolve(logOf(service))];
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw new UsageError(
      `${file}: the "cwd" of the service at ${address}, "${service.cwd}", is not a folder`,
      "Give a path from the project's root.",
    );
  try {
    mkdirSync(dirname(log), { recursive: true });
    writeFileSync(log, "");
  } catch (error) {
    throw new UsageError(messageOf(unwritable(log, error)), "No service was started.");
  }
  const { [SUPERVISOR_VARIABLE]: supervisorPid, ...inherited } = process.env;
  const orders: KeeperOrders = {
    command,
    cwd,
    env: { ...inherited, ...service.env },
    log,
    secrets: registeredSecrets(),
    supervisor: ownerOf(Number(supervisorPid)),
  };
  const program = fileURLToPath(new URL("./keeper.js", import.meta.url));
  // It gets no variable of ours, since NODE_OPTIONS is meant for the service.
  const keeper = spawn(process.execPath, [program], { detached: true, env: {}, stdio: ["pipe", "ignore", "ignore"] });
  const { pid } = keeper.on("error", () => {});
  if (pid === undefined) throw new UsageError(`cannot start a process for the service at ${address}`);
  keeper.stdin.on("error", () => {}).end(JSON.stringify(orders));
  keeper.unref();
  return { address, file, key, pid, owner: ownerOf(pid) };
}

/** `kept` is absent for a server that we did not start. */
export async function awaitReady(
  service: DeclaredService,
  kept: KeptService | undefined,
  interrupt: AbortSignal,
): Promise<void> {
  const { url, file, timeoutMs = DEFAULT_TIMEOUT_MS } = service;
  const deadline = AbortSignal.timeout(Math.ceil(timeoutMs));
  const signal = AbortSignal.any([interrupt, deadline]);
  const fail = (problem: string, remedy: string): never => {
    throw new UsageError(`${file}: the service ${problem}`, [remedy, ...(kept ? outputOf(service) : [])].join("\n"));
  };
  let last = "no answer";
  while (!deadline.aborted) {
    const answer = await ask(url, signal);
    if (answer.kind === "status" && answer.status < 500) return;
    if (kept && isOwnerDead(kept.owner))
      fail(`ended before ${url} answered`, `Mend \`${service.command}\`, which must stay in the foreground.`);
    last = describe(answer) ?? last;
    await sleep(POLL_MS, undefined, { signal: interrupt });
  }
  fail(`did not answer at ${url} within ${timeoutMs} ms (${last})`, "Check its `url`, or raise its `timeoutMs`.");
}

function describe(answer: Answer): string | undefined {
  return answer.kind === "status" ? `HTTP ${answer.status}` : answer.kind === "gone" ? answer.cause : undefined;
}

/** A service that is slow or answers with an error is not down, so the attempt keeps its verdict. */
export async function isDown({ url }: DeclaredService, kept: KeptService | undefined): Promise<boolean> {
  const { kind } = await ask(url, AbortSignal.timeout(PROBE_LIMIT_MS));
  return kind === "gone" || (kept !== undefined && isOwnerDead(kept.owner));
}

export async function describeDeath(service: DeclaredService, kept: KeptService | undefined): Promise<string> {
  if (!kept) return `the server at ${service.address}, which niceeval did not start, went away during the run`;
  await waitUntil(() => isOwnerDead(kept.owner), EXIT_LOG_WAIT_MS);
  return [`the service at ${service.address} died during the run.`, ...outputOf(service)].join("\n");
}

function logOf({ address }: DeclaredService): string {
  return join(RESULTS_DIR, "logs", `${new URL(address).host.replace(/[^\w.]+/g, "-")}.log`);
}

function outputOf(service: DeclaredService): string[] {
  const log = logOf(service);
  try {
    const text = redact(readFileSync(log, "utf8")).trimEnd();
    if (text === "") return ["It printed nothing."];
    const lines = text.split("\n").slice(-SHOWN_LINES);
    return [`The end of its output, from ${log}:`, ...lines.map((each) => `  ${line(each, 400)}`)];
  } catch {
    return [];
  }
}
