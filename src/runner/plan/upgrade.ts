import { basename } from "node:path";
import { originOf } from "../../authoring/origin.ts";
import { memoized } from "../../core/collections.ts";
import { isClutter, isWithin } from "../../core/files.ts";
import type { AttemptInputs, StoredResult } from "../../core/result.ts";
import { hashNow, type Hashes } from "../../project/code-inputs.ts";
import { configFile } from "../../project/discover.ts";
import { Aspect, inputKey, parseInputKey } from "../../project/input-files.ts";
import type { LoadedEval } from "../../project/load.ts";
import {
  releasedHashesOf,
  releasedHashOfInput,
  releasedHashOfValue,
  type Definition,
} from "../../project/released-hashing.ts";
import { toStorable } from "../../results/storable.ts";
import { DEFAULT_TIMEOUT_MS, type Experiment } from "../experiment.ts";
import { fingerprinted, runsConfigCode, servicePartOf, type InputSources } from "./inputs.ts";

/** Stands for the hash of an input that has changed. */
const OTHER = "other";

/** The release hashed these values as we do today. */
const SETTINGS = ["agent", "model", "reasoningEffort", "flags", "sandbox", "environment", "strict"];

const hashOf = memoized(releasedHashOfInput);

interface Subject {
  experiment: Experiment;
  evaluation: LoadedEval;
  inputs: AttemptInputs;
}

/**
 * Rewrites the inputs of an attempt of the first release in today's hashes. An input gets today's hash if the old
 * hashing shows it unchanged, or if that release did not track it.
 */
export function upgraded(result: StoredResult, subject: Subject, sources: InputSources): StoredResult {
  const { parts: before = {}, files, agentFiles } = result.inputs ?? {};
  const { experiment, evaluation, inputs: today } = subject;
  const now = releasedCodeParts(before, subject, sources);
  const changed = [
    ...Object.keys(now).filter((name) => now[name] !== before[name]),
    ...SETTINGS.filter((name) => today.parts[name] !== before[name]),
    // The release started no service, so its attempts met some other server.
    ...experiment.services.map(servicePartOf),
  ];
  // Only a hash of its timeout was stored.
  const limits = [
    today.timeoutMs,
    experiment.definition.timeoutMs,
    evaluation.definition.timeoutMs,
    sources.config.timeoutMs,
  ];
  const inputs: AttemptInputs = {
    ...today,
    parts: { ...today.parts, ...Object.fromEntries(changed.map((name) => [name, OTHER])) },
    files: stamped(files),
    agentFiles: stamped(agentFiles),
    timeoutMs: [...limits, DEFAULT_TIMEOUT_MS].find((limit) => releasedHashOfValue(limit) === before.timeout),
    timedOut: result.error?.code === "timeout" || undefined,
    judge: before.judge,
    prices: undefined,
  };
  return { ...result, ...fingerprinted(inputs) };
}

function releasedCodeParts(
  before: Hashes,
  { experiment, evaluation }: Subject,
  { code, config }: InputSources,
): Hashes {
  const hashesOf = (prefix: string, file: string, more: Partial<Definition>, replaces: string[] = []): Hashes => {
    const named = Object.keys(before).flatMap((name) => (name.startsWith(prefix) ? name.slice(prefix.length) : []));
    const { modules = [], reads = [] } = named.includes("*") ? code.filesOf(file) : {};
    const keys = [...modules.map((module) => inputKey(module, Aspect.content)), ...reads];
    const all = keys.filter((key) => !replaces.some((path) => isWithin(path, parseInputKey(key).path)));
    return releasedHashesOf({ named: named.length > 0 ? named : [file], all, ...more }, hashOf);
  };
  const ofSettings = (prefix: string, file: string, definition: object): [string, string][] =>
    Object.entries(hashesOf(prefix, file, { settings: { file, definition } })).map(([key, hash]) => [
      prefix + key,
      hash,
    ]);
  const { diff, metadata } = evaluation.definition;
  const origin = originOf(evaluation.definition);
  const files = hashesOf("eval:", evaluation.file, { given: origin?.parts }, origin?.replaces);
  const hadConfig = Object.keys(before).some((name) => name.startsWith("config:"));
  return Object.fromEntries([
    ...Object.entries(files).map(([key, hash]) => [`eval:${key}`, hash]),
    ["eval", releasedHashOfValue([files, diff, metadata && toStorable(metadata).value])],
    ...ofSettings("experiment:", experiment.file, experiment.definition),
    ...(hadConfig || config.globalSetup || runsConfigCode(experiment)
      ? ofSettings("config:", configFile(), config)
      : []),
  ]);
}

function stamped(files: Hashes | undefined): Hashes | undefined {
  const inputs = Object.entries(files ?? {}).filter(([key]) => !isClutter(basename(key)));
  return files && Object.fromEntries(inputs.map(([key, hash]) => [key, hashOf(key) === hash ? hashNow(key) : OTHER]));
}
