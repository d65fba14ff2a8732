import { join, posix } from "node:path";
import type { TaskEquipment } from "../../../agents/agent.ts";
import { projectPath } from "../../../core/location.ts";
import type { Environment } from "../../../sandbox/provider.ts";
import { namesIn } from "../folders.ts";
import { readText } from "../text-file.ts";
import { COMPOSE_FILE, environmentOf } from "./compose.ts";
import type { Translator } from "./environment.ts";
import { ANY_HOST, hostsOf, networkFor, sharedNetwork, type Hosts } from "./network.ts";
import type { Artifact, Healthcheck, Settings, StepSettings } from "./settings.ts";

/** A task with its defaults filled in. Folders are absolute, and present only if they exist. */
export interface Task {
  environment: Environment;
  equipment: TaskEquipment;
  agentUser: string | undefined;
  startLimitMs: number;
  healthcheck: Healthcheck | undefined;
  /** Copied into the workdir of a ready-made image. */
  payload: string | undefined;
  /** What may be reached outside the agent's and the verifier's phases. */
  hosts: Hosts;
  steps: Step[];
  strategy: "mean" | "final";
  /** All that the agent's work and its grade depend on, beyond the image. */
  inputs: string[];
}

/** A task without `[[steps]]` is one step with no name. */
export interface Step {
  name: string | undefined;
  prompt: string;
  workdir: string | undefined;
  solution: string | undefined;
  healthcheck: Healthcheck | undefined;
  agentLimitMs: number | undefined;
  agentHosts: Hosts;
  artifacts: Artifact[];
  collect: { command: string; timeoutMs: number; user: string | undefined; service: string | undefined }[];
  verifier: Verifier;
  minReward: StepSettings["min_reward"];
}

export interface Verifier {
  /** Laid over one another in `/tests`. */
  tests: string[];
  timeoutMs: number;
  user: string | undefined;
  env: Record<string, string>;
  hosts: Hosts;
  /** Present in separate mode. */
  separate?: { environment: Environment; healthcheck: Healthcheck | undefined };
}

const CANARY_LINES = /^(?:[ \t]*(?:<!--(?=.*canary).*-->|#.*canary.*)[ \t]*(?:\n|$)(?:[ \t]*\n)*)+/i;

const inMs = (seconds: number): number => Math.max(Math.round(seconds * 1000), 1);
const userOf = (user: string | number | undefined): string | undefined => user?.toString();
const folderIfHas = (folder: string, name: string): string | undefined =>
  namesIn(folder).includes(name) ? folder : undefined;

interface Source {
  folder: string;
  settings: Settings;
  translator: Translator;
  environment: Environment;
  /** The hosts for a phase that has no network setting of its own. */
  hosts: Hosts;
}

const hasImage = ({ image, dockerfile, compose }: Environment): boolean => Boolean(image ?? dockerfile ?? compose);

export async function translateTask(folder: string, settings: Settings, translator: Translator): Promise<Task> {
  const context = join(folder, "environment");
  const table = settings.environment ?? {};
  const environment = await environmentOf("environment", context, table, translator);
  if (!hasImage(environment))
    translator.refuse("environment", "there is neither a docker_image nor an environment/Dockerfile");
  if (folderIfHas(folder, "trajectory.json"))
    translator.refuse("trajectory.json", "an earlier history is not supported");
  const hosts = hostsOf("environment", [table], translator) ?? ANY_HOST;
  const declared = settings.steps?.length ? settings.steps : [undefined];
  refuseStepNames(settings.steps ?? [], translator);
  const steps: Step[] = [];
  for (const step of declared)
    steps.push(await translateStep({ folder, settings, translator, environment, hosts }, step));
  const names = namesIn(context);
  const payload =
    names.length > 0 && !names.includes(COMPOSE_FILE) && !names.includes("Dockerfile") ? context : undefined;
  const users = new Set(declared.map((step) => userOf(step?.agent?.user ?? settings.agent?.user)));
  if (users.size > 1) translator.refuse("steps.agent.user", "changing the agent's user between steps is not supported");
  const ownFiles = ["task.toml", "instruction.md", "tests"].map((name) => join(folder, name));
  const stepFiles = steps.flatMap(({ name }) =>
    name === undefined ? [] : ["instruction.md", "tests", "workdir"].map((each) => join(folder, "steps", name, each)),
  );
  const phases = steps.flatMap(({ agentHosts, verifier }) => [
    agentHosts.includes("*") ? ANY_HOST : agentHosts,
    ...(verifier.separate ? [] : [verifier.hosts]),
  ]);
  return {
    environment: { ...environment, network: sharedNetwork(hosts, phases) },
    equipment: translator.equipment(table),
    agentUser: [...users][0],
    startLimitMs: inMs(table.build_timeout_sec ?? 600),
    healthcheck: table.healthcheck,
    payload,
    hosts,
    steps,
    strategy: settings.multi_step_reward_strategy ?? "mean",
    inputs: [...ownFiles, ...stepFiles, ...(payload ? [payload] : [])],
  };
}

function refuseStepNames(steps: readonly StepSettings[], translator: Translator): void {
  const seen = new Set<string>();
  for (const { name } of steps) {
    if (/^\.{0,2}$|[/\\]/.test(name)) translator.refuse("steps.name", `"${name}" is not the name of a folder`);
    if (seen.has(name.toLowerCase())) translator.refuse("steps.name", `"${name}" is used twice`);
    seen.add(name.toLowerCase());
  }
}

async function translateStep(source: Source, step: StepSettings | undefined): Promise<Step> {
  const { folder: root, settings, translator } = source;
  const folder = step ? join(root, "steps", step.name) : root;
  const instruction = projectPath(join(folder, "instruction.md"));
  const text = folderIfHas(folder, "instruction.md")
    ? readText(instruction)
    : translator.refuse(instruction, "it is missing");
  const agentLimit = step?.agent?.timeout_sec ?? settings.agent?.timeout_sec;
  const collect = [...(settings.verifier?.collect ?? []), ...(step?.verifier?.collect ?? [])];
  const artifacts = [...(settings.artifacts ?? []), ...(step?.artifacts ?? [])].map((each) =>
    typeof each === "string" ? { source: each } : each,
  );
  for (const artifact of artifacts) refuseArtifact(artifact, translator);
  const named = [...collect, ...artifacts].find(({ service = "main" }) => service !== "main")?.service;
  if (named && !source.environment.compose) translator.refuse("service", `there is no side service "${named}"`);
  const hosts = hostsOf("agent", [step?.agent, settings.agent], translator) ?? source.hosts;
  return {
    name: step?.name,
    prompt: text?.replace(CANARY_LINES, "") ?? "",
    workdir: step && folderIfHas(folder, "workdir") && join(folder, "workdir"),
    solution:
      folderIfHas(join(folder, "solution"), "solve.sh") ?? (step && folderIfHas(join(root, "solution"), "solve.sh")),
    healthcheck: step?.healthcheck,
    agentLimitMs: agentLimit === undefined ? undefined : inMs(agentLimit),
    agentHosts: [...hosts, ...translator.agentHosts],
    artifacts,
    collect: collect.map(({ command, timeout_sec = 60, user, service }) => ({
      command,
      service,
      timeoutMs: inMs(timeout_sec),
      user: userOf(user),
    })),
    verifier: await translateVerifier(source, folder, step),
    minReward: step?.min_reward,
  };
}

function refuseArtifact({ source, destination = "" }: Artifact, translator: Translator): void {
  if (`${source}/${destination}`.split("/").includes("..")) translator.refuse("artifacts", 'a path may not hold ".."');
  if (posix.isAbsolute(destination) || destination === "manifest.json")
    translator.refuse("artifacts.destination", "it must be relative, and not manifest.json");
}

async function translateVerifier(source: Source, folder: string, step: StepSettings | undefined): Promise<Verifier> {
  const { folder: root, settings, translator } = source;
  const [ours, all] = [step?.verifier, settings.verifier];
  const folders = [...new Set([root, folder])].flatMap((each) =>
    folderIfHas(each, "tests") ? [join(each, "tests")] : [],
  );
  const ownHosts = hostsOf("verifier", [ours, all], translator);
  const verifier = {
    hosts: ownHosts ?? source.hosts,
    tests: folders,
    timeoutMs: inMs(ours?.timeout_sec ?? all?.timeout_sec ?? 600),
    user: userOf(ours?.user ?? all?.user),
    env: translator.variables("verifier.env", { ...all?.env, ...ours?.env }),
  };
  for (const table of [ours, all]) {
    if (table?.environment_mode === "shared" && table.environment)
      translator.refuse("verifier.environment_mode", '"shared" cannot go with [verifier.environment]');
  }
  const [mode] = [ours, all].flatMap((table) => table?.environment_mode ?? (table?.environment ? "separate" : []));
  const own = ours?.environment ?? all?.environment;
  const context = folders.findLast((each) => folderIfHas(each, "Dockerfile")) ?? folders.at(-1) ?? join(root, "tests");
  const table = own ?? { ...settings.environment, docker_image: undefined };
  const built =
    mode === "separate" ? await environmentOf("verifier.environment", context, table, translator) : undefined;
  if (!(built && hasImage(built)) && !folders.some((each) => folderIfHas(each, "test.sh")))
    translator.refuse(projectPath(join(folder, "tests/test.sh")), "it is missing");
  if (!built) return verifier;

  const { image, dockerfile } = hasImage(built) ? built : source.environment;
  if (!image && !dockerfile && !built.compose && source.environment.compose)
    translator.refuse(
      "verifier.environment",
      "a separate verifier needs an image of its own, since only the Compose file says what the task's is",
    );
  const network = networkFor(ownHosts ?? hostsOf("verifier.environment", [table], translator) ?? ANY_HOST);
  return {
    ...verifier,
    tests: built.dockerfile ? [] : folders,
    separate: { environment: { ...built, image, dockerfile, network }, healthcheck: own?.healthcheck },
  };
}
