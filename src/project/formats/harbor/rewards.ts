import type { Recording } from "../../../authoring/recording.ts";
import { isRecord } from "../../../core/json.ts";
import { clip } from "../../../core/text.ts";
import { parseJson } from "../../../core/wire.ts";
import { taskFault } from "./prepare.ts";

export type Rewards = ReadonlyMap<string, number>;

export type PassMark = number | Readonly<Record<string, number>>;

const HEADLINE = "reward";
const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** `log` is the end of the verifier's output, which most often says why there is no reward. */
export function parseRewards(files: { json: string | undefined; text: string | undefined }, log: string): Rewards {
  const { json, text } = files;
  const ending = log.trim() ? ` The verifier's output ends:\n${log}` : "";
  const written = json ?? text?.trim();
  if (written === undefined)
    throw taskFault(
      "reward-missing",
      `the verifier wrote neither reward.json nor reward.txt in /logs/verifier.${ending}`,
    );
  const value = json === undefined ? DECIMAL.test(written) && { [HEADLINE]: Number(written) } : parseJson(json);
  const entries = isRecord(value) ? Object.entries(value) : [];
  if (entries.length > 0 && entries.every(([, reward]) => Number.isFinite(reward)))
    return new Map(entries.map(([key, reward]) => [key, Number(reward)]));
  const wanted =
    json === undefined
      ? "reward.txt must hold one finite number"
      : "reward.json must be a flat object of finite numbers";
  throw taskFault("reward-unreadable", `${wanted}, but holds ${JSON.stringify(clip(written, 200))}.${ending}`);
}

const byKey = (mark: PassMark): [string, number][] =>
  typeof mark === "number" ? [[HEADLINE, mark]] : Object.entries(mark);

export function meets(rewards: Rewards, minimum: PassMark): boolean {
  return byKey(minimum).every(([key, least]) => (rewards.get(key) ?? -Infinity) >= least);
}

/** A key that a step lacks counts as 0. Rounded, or three rewards of 0.7 would fall just short of 0.7. */
export function meanOf(steps: Rewards[]): Rewards {
  const keys = new Set(steps.flatMap((rewards) => [...rewards.keys()]));
  const mean = (key: string): number => steps.reduce((sum, rewards) => sum + (rewards.get(key) ?? 0), 0) / steps.length;
  return new Map([...keys].map((key) => [key, Number(mean(key).toPrecision(12))]));
}

/** Each reward is an assertion's score. With a pass mark, the key `reward` decides, or all keys where there is none. */
export function recordRewards(recording: Recording, rewards: Rewards, log: string, passMark?: PassMark): void {
  const everyKeyCounts = typeof passMark === "number" && !rewards.has(HEADLINE);
  const marks = new Map(everyKeyCounts ? [...rewards.keys()].map((key) => [key, passMark]) : byKey(passMark ?? {}));
  for (const [key, score] of rewards) {
    const threshold = marks.get(key);
    const explained = threshold !== undefined && {
      expected: `at least ${threshold}`,
      received: `${score}\n${log}`.trim(),
    };
    recording.record({
      name: key === HEADLINE ? key : `${HEADLINE}:${key}`,
      severity: threshold === undefined ? "soft" : "gate",
      threshold,
      evaluate: () => ({ score, ...explained }),
    });
  }
  const missing = [...marks.keys()].find((key) => !rewards.has(key));
  if (missing !== undefined)
    throw taskFault(
      "reward-missing",
      `passMark names "${missing}", but the rewards are ${[...rewards.keys()].join(", ")}`,
    );
}
