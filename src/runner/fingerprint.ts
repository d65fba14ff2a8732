import type { Config } from "../authoring/definitions.ts";
import { memoized } from "../core/collections.ts";
import { hashValue } from "../core/hash.ts";
import type { AttemptInputs } from "../core/result.ts";
import { OTHER_FILES, type CodeInputs } from "../project/code-inputs.ts";
import { parseInputKey } from "../project/input-files.ts";
import { projectPath } from "../core/location.ts";
import { CONFIG_FILE } from "../project/discover.ts";
import type { LoadedEval } from "../project/load.ts";
import { judgeIdentity } from "../scoring/judge/index.ts";
import { toStorable } from "../results/storable.ts";
import type { Experiment } from "./experiment.ts";

export type Parts = Record<string, string>;

/** An attempt's inputs, as far as they are known before it runs. */
export interface Fingerprinted {
  parts: Parts;
  fingerprint: string;
}

export function fingerprinted(parts: Parts): Fingerprinted {
  return { parts, fingerprint: hashValue(parts) };
}

/** The parts that only grading depends on. A replay takes these as they are today, and keeps the rest. */
export function isGradingPart(name: string): boolean {
  return /^(eval(:|$)|judge$|strict$)/.test(name);
}

const prefixed = (prefix: string, hashes: Parts): Parts =>
  Object.fromEntries(Object.entries(hashes).map(([file, hash]) => [`${prefix}:${file}`, hash]));

/** Leaves out settings that are unset, so that a setting added in a later version reruns nothing. */
const hashed = (settings: Record<string, unknown>): Parts =>
  Object.fromEntries(
    Object.entries(settings).flatMap(([name, value]) =>
      value === undefined || value === null ? [] : [[name, hashValue(value)]],
    ),
  );

export async function fingerprintEvals(
  experiment: Experiment,
  context: { config: Config; code: CodeInputs; strict: boolean },
): Promise<Map<LoadedEval, Fingerprinted>> {
  const { config, code, strict } = context;
  const shared = await experimentParts(experiment, config, code);
  const fingerprints = new Map<LoadedEval, Fingerprinted>();
  const alike = new Map<string, Fingerprinted>();
  const identityOf = memoized(judgeIdentity);
  for (const evaluation of experiment.evals) {
    const { metadata, diff, environment, judge = config.judge } = evaluation.definition;
    const files = code.ofEval(evaluation);
    const settings = {
      eval: [files, diff, metadata && toStorable(metadata).value],
      timeout: experiment.timeoutOf(evaluation),
      judge: identityOf(judge),
      strict: strict || undefined,
      environment: environment && (await experiment.sandbox?.provider.identity(environment)),
    };
    // The evals of one file are mostly alike, and can share their hashes.
    const key = JSON.stringify(settings);
    const inputs = alike.get(key) ?? fingerprinted({ ...prefixed("eval", files), ...shared, ...hashed(settings) });
    alike.set(key, inputs);
    fingerprints.set(evaluation, inputs);
  }
  return fingerprints;
}

async function experimentParts(experiment: Experiment, config: Config, code: CodeInputs): Promise<Parts> {
  const { agent, model, flags, definition, sandbox } = experiment;
  return {
    ...prefixed("experiment", code.ofSettings(experiment.file, definition)),
    ...(runsConfigCode(experiment) && prefixed("config", code.ofSettings(CONFIG_FILE, config))),
    ...hashed({
      agent: [agent.name, agent.kind, agent.version],
      model,
      reasoningEffort: definition.reasoningEffort,
      flags: Object.keys(flags).length > 0 ? flags : undefined,
      sandbox: sandbox && [sandbox.provider.name, await sandbox.provider.identity()],
    }),
  };
}

/** The config is an input only where it holds code that attempts run: a sandbox's hooks, or a provider of its own. */
function runsConfigCode({ sandbox }: Experiment): boolean {
  if (sandbox?.file !== CONFIG_FILE) return false;
  const { spec } = sandbox;
  return "create" in spec || [spec.prepareHooks, spec.setupHooks, spec.teardownHooks].some((hooks) => hooks.length > 0);
}

export function changedParts(before: Parts, now: Parts): string[] {
  const changed = Object.keys({ ...now, ...before }).filter((name) => before[name] !== now[name]);
  // `eval` sums up the eval's files, so where one of them can be named it says nothing more.
  return changed.some((name) => name.startsWith("eval:")) ? changed.filter((name) => name !== "eval") : changed;
}

export function changedFiles(files: AttemptInputs["files"], hashNow: (key: string) => string): string[] {
  return Object.entries(files ?? {}).flatMap(([key, hash]) => (hashNow(key) === hash ? [] : [key]));
}

const SETTING_NAMES: Record<string, string> = {
  eval: "the eval's metadata or diff options",
  agent: "the agent's name or version",
  strict: "--strict",
  environment: "the eval's environment",
};

export function describePart(name: string): string {
  const [, owner, key] = /^(eval|experiment|config):(.*)$/s.exec(name) ?? [];
  if (key === undefined) return SETTING_NAMES[name] ?? `the ${name}`;
  return key === OTHER_FILES ? `a file behind the ${owner}` : describeFile(key);
}

export function describeFile(key: string): string {
  const { path, aspect } = parseInputKey(key);
  if (aspect === "") return key;
  return `${aspect === "/?" ? "the presence" : "the list of files"} of ${projectPath(path) || "."}`;
}
