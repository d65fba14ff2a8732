import { identityOf } from "../../agents/identity.ts";
import type { Config } from "../../authoring/definitions.ts";
import { memoized } from "../../core/collections.ts";
import { hashData } from "../../core/data.ts";
import { hashValue } from "../../core/hash.ts";
import type { AttemptInputs } from "../../core/result.ts";
import type { CodeInputs, Hashes } from "../../project/code-inputs.ts";
import { configFile } from "../../project/discover.ts";
import type { LoadedEval } from "../../project/load.ts";
import { toStorable } from "../../results/storable.ts";
import type { Environment } from "../../sandbox/provider.ts";
import { judgeIdentity } from "../../scoring/judge/index.ts";
import { serviceIdentity, type DeclaredService } from "../app.ts";
import type { Experiment } from "../experiment.ts";

export const INPUTS_VERSION = 2;

/** An attempt's inputs, as far as they are known before it runs. The fingerprint is a hash of their `parts`. */
export interface Fingerprinted {
  inputs: AttemptInputs;
  fingerprint: string;
}

export interface InputSources {
  config: Config;
  code: CodeInputs;
  strict: boolean;
}

export interface ExperimentInputs {
  /** The hash of the parts that all of its evals share. */
  hash: string;
  of(evaluation: LoadedEval): Promise<Fingerprinted>;
  /** The inputs without the eval's own parts, for an eval that is not selected. */
  around(evaluation: LoadedEval): Promise<AttemptInputs>;
}

export async function inputsOf(
  experiment: Experiment,
  { config, code, strict }: InputSources,
): Promise<ExperimentInputs> {
  const shared = { ...(await experimentParts(experiment, config, code)), ...hashed({ strict: strict || undefined }) };
  const provider = experiment.sandbox?.provider;
  const { prices } = hashed({ prices: Object.keys(config.pricing ?? {}).length > 0 ? config.pricing : undefined });
  const judgeOf = memoized((judge: Config["judge"]) => hashed({ judge: judgeIdentity(judge) }).judge);
  const partsByKey = new Map<string, Hashes>();
  const images = new Map<string, Promise<string | undefined> | undefined>();

  function imageOf(environment: Environment | undefined): Promise<string | undefined> | undefined {
    const key = JSON.stringify([
      environment?.image,
      environment?.dockerfile,
      environment?.compose,
      environment?.service,
    ]);
    if (!images.has(key)) images.set(key, provider?.imageDigest?.(environment));
    return images.get(key);
  }

  async function around(evaluation: LoadedEval, parts = shared): Promise<AttemptInputs> {
    const { environment, judge = config.judge } = evaluation.definition;
    const [timeoutMs, image] = [experiment.timeoutOf(evaluation), await imageOf(environment)];
    return { version: INPUTS_VERSION, parts, timeoutMs, judge: judgeOf(judge), prices, image };
  }

  async function of(evaluation: LoadedEval): Promise<Fingerprinted> {
    const { metadata, diff, environment } = evaluation.definition;
    const files = code.ofEval(evaluation);
    const settings = {
      eval: [files, diff, metadata && toStorable(metadata).value],
      environment: environment && (await provider?.identity(environment)),
    };
    // The evals of one file are mostly alike, and can share their hashes.
    const key = JSON.stringify(settings);
    const parts = partsByKey.get(key) ?? { ...prefixed("eval", files), ...shared, ...hashed(settings) };
    partsByKey.set(key, parts);
    return fingerprinted(await around(evaluation, parts));
  }

  return { hash: hashValue(shared), of, around };
}

const fingerprints = new WeakMap<Hashes, string>();

export function fingerprinted(inputs: AttemptInputs): Fingerprinted {
  const fingerprint = fingerprints.get(inputs.parts) ?? hashValue(inputs.parts);
  fingerprints.set(inputs.parts, fingerprint);
  return { inputs, fingerprint };
}

async function experimentParts(experiment: Experiment, config: Config, code: CodeInputs): Promise<Hashes> {
  const { agent, model, flags, definition, sandbox, services, file } = experiment;
  const { options } = identityOf(agent);
  return {
    ...prefixed("experiment", {
      ...code.ofSettings(file, "experiment", definition),
      ...code.declared(file, definition.inputs),
    }),
    ...((config.globalSetup || runsConfigCode(experiment)) &&
      prefixed("config", code.ofSettings(configFile(), "config", config))),
    ...Object.fromEntries(services.flatMap((service) => Object.entries(serviceParts(service, code)))),
    ...hashed({
      agent: [agent.name, agent.kind, agent.version],
      adapter: options && hashData(options),
      model,
      reasoningEffort: definition.reasoningEffort,
      flags: Object.keys(flags).length > 0 ? flags : undefined,
      sandbox: sandbox && [sandbox.provider.name, await sandbox.provider.identity()],
    }),
  };
}

export const servicePartOf = ({ address }: DeclaredService): string => `service at ${address}`;

function serviceParts(service: DeclaredService, code: CodeInputs): Hashes {
  return {
    ...prefixed("experiment", code.declared(service.file, service.inputs)),
    ...hashed({ [servicePartOf(service)]: serviceIdentity(service) }),
  };
}

/** Whether the config holds code that attempts run: a sandbox's hooks, or a provider of its own. */
export function runsConfigCode({ sandbox }: Experiment): boolean {
  if (sandbox?.file !== configFile()) return false;
  const { spec } = sandbox;
  return "create" in spec || [spec.prepareHooks, spec.setupHooks, spec.teardownHooks].some((hooks) => hooks.length > 0);
}

const prefixed = (prefix: string, hashes: Hashes): Hashes =>
  Object.fromEntries(Object.entries(hashes).map(([key, hash]) => [`${prefix}:${key}`, hash]));

/** Leaves out settings that are unset, so that a setting added in a later version reruns nothing. */
const hashed = (settings: Record<string, unknown>): Hashes =>
  Object.fromEntries(
    Object.entries(settings).flatMap(([name, value]) =>
      value === undefined || value === null ? [] : [[name, hashValue(value)]],
    ),
  );
