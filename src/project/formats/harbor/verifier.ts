import { posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import picomatch from "picomatch";
import { outputTail } from "../../../agents/workspace.ts";
import type { EvalHost, Machines } from "../../../authoring/host.ts";
import { clip } from "../../../core/text.ts";
import { walkHost } from "../../../sandbox/host-files.ts";
import type { FileEntry, Instance } from "../../../sandbox/provider.ts";
import { replaceInWorkspace } from "../../../sandbox/workspace.ts";
import { KILL_TREE } from "../../../sandbox/shell.ts";
import { packTar } from "../../../sandbox/tar.ts";
import { administer, readPaths, seenAs } from "../machine.ts";
import { awaitHealth, prepareContainer, taskFault } from "./prepare.ts";
import { parseRewards, type Rewards } from "./rewards.ts";
import type { Artifact } from "./settings.ts";
import type { Step, Verifier } from "./task.ts";

export interface TrialContext {
  host: EvalHost;
  machines: Machines;
  /** Stores files with the attempt. */
  keep(files: { path: string; bytes: Uint8Array }[]): void;
  /** The processes that the agent has left running. */
  leftRunning(): Promise<string[]>;
  /** What the image has in `/tests`, from before the agent could change it. */
  imageTests: FileEntry[];
}

export interface Verdict {
  rewards: Rewards;
  /** The end of the verifier's output. */
  log: string;
}

const [LOGS, ARTIFACTS] = ["/logs/verifier", "/logs/artifacts"];
const DECOY_WAIT_MS = 1200;

/** Empties the verifier's logs and removes the folder `$1`, even if the agent has put links there. */
const CLEAR = `
[ ! -L /logs ] || rm /logs
rm -rf ${LOGS} $1; mkdir -p ${LOGS} && chown "$2" ${LOGS} && chown 0 /logs && chmod 755 /logs && chmod "$3" ${LOGS}`;

/** Hides one step's tests and rewards from the next step's agent. */
export async function forgetVerification(instance: Instance): Promise<void> {
  await administer(instance, "remove the tests", `rm -rf /tests ${LOGS}; mkdir -p ${LOGS} && chmod 777 ${LOGS}`);
}

export async function verifyStep(trial: TrialContext, step: Step): Promise<Verdict> {
  const { machines, host } = trial;
  const { verifier } = step;
  await runCollectHooks(trial, step);
  const artifacts = await gatherArtifacts(trial, step.artifacts);
  if (!verifier.separate) {
    const hasAgentProcesses = (await trial.leftRunning()).length > 0;
    const tests = testEntries(verifier, trial.imageTests);
    await installTests(machines, machines.own, verifier, tests, hasAgentProcesses);
    if (hasAgentProcesses) await stopTampering(trial, verifier, tests);
    await machines.own.allowOnly?.(verifier.hosts);
    return runTests(trial, machines.own, verifier);
  }
  const { environment, healthcheck } = verifier.separate;
  return machines.open(environment, async (instance) => {
    await prepareContainer(machines.viewOf(instance), [verifier.user]);
    await awaitHealth(machines.viewOf(instance), healthcheck, host.signal);
    await deliverArtifacts(instance, artifacts);
    await installTests(machines, instance, verifier, testEntries(verifier, []), false);
    return runTests(trial, instance, verifier);
  });
}

function containerOf({ own }: Machines, service = "main"): Instance {
  const instance = service === "main" ? own : own.services?.get(service);
  if (!instance)
    throw taskFault("task-setup-failed", `task.toml names the service "${service}", which the Compose file lacks`);
  return instance;
}

async function runCollectHooks({ machines, host }: TrialContext, { collect }: Step): Promise<void> {
  for (const { command, timeoutMs, user, service } of collect) {
    const result = await machines
      .viewOf(seenAs(containerOf(machines, service), { user }))
      .runShell(command, { timeoutMs });
    const message = `\`${clip(command, 200)}\` exited with ${result.exitCode}: ${outputTail(result)}`;
    if (result.exitCode !== 0) host.feedback.diagnostic({ code: "collect-failed", level: "warning", message });
  }
}

async function gatherArtifacts(trial: TrialContext, declared: Artifact[]): Promise<FileEntry[]> {
  const gathered: FileEntry[][] = [];
  for (const { source, destination, service, exclude = [] } of [{ source: ARTIFACTS, destination: "." }, ...declared]) {
    const own = containerOf(trial.machines, service);
    const root = posix.resolve(own.workdir, source);
    const isExcluded = picomatch(
      exclude.flatMap((pattern) => [`**/${pattern}`, `**/${pattern}/**`].map((each) => posix.normalize(each))),
      { dot: true },
    );
    const entries = (await readPaths(own, [root])).filter(({ path }) => !isExcluded(posix.relative(root, path)));
    const stored = (path: string): string => posix.join("artifacts", destination ?? root, posix.relative(root, path));
    trial.keep(entries.flatMap(({ kind, path, bytes }) => (kind === "file" ? [{ path: stored(path), bytes }] : [])));
    gathered.push(entries);
  }
  return gathered.flat();
}

/** Puts each artifact at its original path in the separate verifier. Nothing under `/tests` is replaced. */
async function deliverArtifacts(instance: Instance, artifacts: FileEntry[]): Promise<void> {
  const entries = artifacts
    .filter(({ path }) => !/^\/tests(\/|$)/.test(path))
    .map((entry) => ({ ...entry, path: entry.path.slice(1) }));
  const files = entries.flatMap(({ kind, path }) => (kind === "folder" ? [] : [path]));
  const fromRoot = seenAs(instance, { workdir: "/" });
  await instance.write(artifacts.filter(({ kind, path }) => kind === "folder" && !path.startsWith("/tests/")));
  if (files.length > 0) await replaceInWorkspace(fromRoot, packTar(entries), files);
}

function testEntries({ tests }: Verifier, imageTests: FileEntry[]): FileEntry[] {
  const own = tests.flatMap((folder) => [...walkHost(folder, () => "take")]);
  const entries = [...imageTests, ...own.map((entry) => ({ ...entry, path: `/tests/${entry.path}` }))];
  return [...new Map(entries.map((entry) => [entry.path, entry])).values()];
}

/**
 * Copies the tests in. The logs are open to all users, since tests may write as another user, unless the agent left
 * processes running.
 */
async function installTests(
  machines: Machines,
  instance: Instance,
  verifier: Verifier,
  tests: FileEntry[],
  hasAgentProcesses: boolean,
): Promise<void> {
  const asVerifier = seenAs(instance, { user: verifier.user });
  const uid = (await machines.viewOf(asVerifier).runCommand("id", ["-u"], { cwd: "/" })).stdout.trim();
  // A separate verifier's image may hold its tests.
  await administer(
    instance,
    "clear the verifier's folders",
    CLEAR,
    verifier.separate ? "" : "/tests",
    uid,
    hasAgentProcesses ? "755" : "777",
  );
  // An agent that removed its workdir has failed, which the tests must be able to say.
  await administer(instance, "restore the workdir", '[ -d "$1" ] || { rm -f "$1"; mkdir -p "$1"; }', instance.workdir);
  await asVerifier.write(tests);
  await administer(instance, "make test.sh executable", "[ ! -f /tests/test.sh ] || chmod a+rx /tests/test.sh");
}

/**
 * The agent's processes live on, since a server may be what is tested. So the tests and a decoy reward lie there for a
 * while first, and if anything touches them those processes are ended.
 */
async function stopTampering(
  { machines, host, leftRunning }: TrialContext,
  verifier: Verifier,
  tests: FileEntry[],
): Promise<void> {
  const { own } = machines;
  const decoy: FileEntry = { path: `${LOGS}/reward.txt`, kind: "file", mode: 0o644, bytes: Buffer.from("0\n") };
  await seenAs(own, { user: verifier.user }).write([decoy]);
  await sleep(DECOY_WAIT_MS, undefined, { signal: host.signal });
  const files = (entries: FileEntry[]): FileEntry[] => entries.filter(({ kind }) => kind !== "folder");
  const laid = new Map(files([...tests, decoy]).map(({ path, bytes }) => [path, bytes]));
  const found = files(await readPaths(own, ["/tests", LOGS]));
  const isAsLaid = ({ path, bytes }: FileEntry): boolean =>
    laid.has(path) && Buffer.compare(bytes, laid.get(path) ?? bytes) === 0;
  if (found.length !== laid.size || !found.every(isAsLaid)) {
    const message = `a process of the agent wrote to /tests or ${LOGS}, so its processes were ended before grading`;
    host.feedback.diagnostic({ code: "verifier-tampering", level: "warning", message });
    await administer(
      own,
      "end the agent's processes",
      `${KILL_TREE}\nne_kill_tree "$@"; exit 0`,
      ...(await leftRunning()),
    );
  }
  await installTests(machines, own, verifier, tests, true);
}

async function runTests(trial: TrialContext, instance: Instance, { user, env, timeoutMs }: Verifier): Promise<Verdict> {
  const sandbox = trial.machines.viewOf(seenAs(instance, { user }));
  const { timedOut } = await sandbox.runShell(`/tests/test.sh >${LOGS}/test-stdout.txt 2>&1`, { env, timeoutMs });
  const logs = (await readPaths(instance, [LOGS])).filter(({ kind }) => kind === "file");
  trial.keep(logs.map(({ path, bytes }) => ({ path: posix.relative("/logs", path), bytes })));
  const textOf = (name: string): string | undefined => {
    const file = logs.find(({ path }) => path === `${LOGS}/${name}`);
    return file && new TextDecoder().decode(file.bytes);
  };
  const log = outputTail({ stdout: textOf("test-stdout.txt") ?? "", stderr: "" });
  if (timedOut)
    throw taskFault("verifier-timeout", `the verifier did not end within ${timeoutMs / 1000} s.\n${log}`.trim());
  return { log, rewards: parseRewards({ json: textOf("reward.json"), text: textOf("reward.txt") }, log) };
}
