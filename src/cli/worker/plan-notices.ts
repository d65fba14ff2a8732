import { identityOf } from "../../agents/identity.ts";
import { blameOf, standingOf, type StoredResult } from "../../core/result.ts";
import { plural } from "../../core/text.ts";
import { listed, shellWord } from "../../reporters/format.ts";
import { isPartial, knownEvalCount } from "../../runner/plan/facts.ts";
import { isReplayable, type ExperimentPlan, type RunPlan } from "../../runner/plan/plan.ts";
import type { NoticeLevel } from "../../runner/services.ts";

export interface Notice {
  level: NoticeLevel;
  code: string;
  message: string;
}

/** What the user should know of what a plan reuses, and of what it could do for less. */
export function noticesOn({ experiments, options }: RunPlan): Notice[] {
  return experiments.flatMap((own) => {
    const { experiment, attempts } = own;
    const replay = `\`niceeval replay ${shellWord(experiment.id)}\``;
    const reused = attempts.flatMap(({ decision }) => (decision.action === "reuse" ? decision.result : []));
    const regraded = attempts.flatMap(({ decision }) => (decision.action === "regrade" ? decision.result : []));
    const about = (code: string, { length }: unknown[], say: (count: string) => string, noun = "attempt"): Notice[] =>
      length > 0 ? [{ level: "info", code, message: say(plural(length, noun)) }] : [];
    return [
      ...about(
        "replay-hint",
        attempts.filter((planned) => planned.decision.action === "run" && !options.force && isReplayable(planned)),
        (count) =>
          `only the eval changed for ${count}. ${replay} grades the recorded turns again, without paying for the agent`,
      ),
      ...about(
        "predates-checks",
        attempts.filter(({ decision, earlier }) => decision.action === "reuse" && earlier?.isUpgraded),
        (count) =>
          `an earlier niceeval made ${count} of ${experiment.id}, which predate its stricter checks. ${replay} applies those, without paying for the agent`,
        "reused verdict",
      ),
      ...about(
        "judge-not-asked",
        reused.filter((result) => blameOf(result) === "judge"),
        (count) =>
          `the judge failed in ${count} whose question is not stored. ${replay} asks it again, without paying for the agent`,
      ),
      ...about(
        "keep-hint",
        options.keep ? reused.filter((result) => standingOf(result) === "fail") : [],
        (count) =>
          `no sandbox is kept for ${count}. \`niceeval sandbox restore @locator\` rebuilds one for free, and --force runs the agent again`,
        "reused failure",
      ),
      ...about(
        "regrade",
        regraded,
        (count) => `the judge is asked again for ${count} of ${experiment.id}, without the agent`,
      ),
      ...unseenService(own, [...reused, ...regraded]),
    ];
  });
}

/** Sentences for the summary, so that nobody takes a partial run or a retry for a full run. */
export function remarksOn({ experiments, options }: RunPlan): string[] {
  if (experiments.length === 0) return ["no selected eval failed in its latest run, so there is nothing to run"];
  return experiments.flatMap((own) => {
    const { id, evals } = own.experiment;
    const all = `${own.asks.unloaded ? "at least " : ""}${plural(knownEvalCount(own), "eval")}`;
    const retry = options.retry ? [`${id} is only retried: no rate counts these attempts, and no run reuses them`] : [];
    return [...(isPartial(own) ? [`a partial run: ${evals.length} of ${all} of ${id}`] : []), ...retry];
  });
}

/** One warning, however many evals and experiments it is about. */
export function skippedSetups({ experiments }: RunPlan): Notice[] {
  const attempts = experiments.flatMap((own) => own.attempts);
  const skipped = attempts.filter(({ experiment, evaluation }) => evaluation.definition.setup && !experiment.sandbox);
  const ids = [...new Set(skipped.map(({ evaluation }) => evaluation.id))];
  const message =
    `the \`setup\` of ${listed(ids, 10)} is not run, since the agent has no sandbox. ` +
    "Move that work to the start of `test`, or to `globalSetup` in the config.";
  return ids.length > 0 ? [{ level: "warning", code: "setup-skipped", message }] : [];
}

function unseenService({ experiment }: ExperimentPlan, reused: StoredResult[]): Notice[] {
  const { agent, definition, services, file } = experiment;
  const isDeclared = agent.version !== undefined || [definition, ...services].some(({ inputs }) => inputs);
  if (reused.length === 0 || isDeclared) return [];
  const [service] = services;
  if (service) {
    const message =
      `${file} reuses results from the service at ${service.address}, and niceeval cannot see a change there. ` +
      `List what it is made from in its \`inputs\` in ${service.file}, such as ["src/**"].`;
    return [{ level: "warning", code: "unseen-service", message }];
  }
  const address = identityOf(agent).address ?? reused.find(({ inputs }) => inputs?.address)?.inputs?.address;
  const message =
    `${file} reuses results of an agent that calls ${address}, and niceeval cannot see a change there. ` +
    'Give the agent a `version`, list what the service is made from in the experiment\'s `inputs`, such as ["src/**"], or set `cache: false`.';
  return address ? [{ level: "warning", code: "unseen-service", message }] : [];
}
