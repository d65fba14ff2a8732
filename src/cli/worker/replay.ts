import type { EvalResult } from "../../core/result.ts";
import { plural } from "../../core/text.ts";
import { planReplay } from "../../runner/plan/replay.ts";
import type { Announcer } from "../../runner/services.ts";
import type { Job } from "../protocol.ts";
import type { JobContext } from "./context.ts";
import { carryOut, withWatchReports } from "./run.ts";

export async function replayJob(job: Extract<Job, { kind: "replay" }>, context: JobContext): Promise<undefined> {
  const { project, outbox } = context;
  const replay = await planReplay(project, job.options, job.locator, outbox);
  const placeOf = ({ experimentId, id, attempt }: Pick<EvalResult, "experimentId" | "id" | "attempt">): string =>
    `${id} #${attempt + 1} [${experimentId}]`;
  const standing = replay.experiments.flatMap(({ attempts }) =>
    attempts.flatMap(({ earlier }) => earlier?.stored ?? []),
  );
  const before = new Map(standing.map((stored) => [placeOf(stored.toEvalResult()), stored.result.verdict]));
  const changes = new Map<string, string>();
  const announcer: Announcer = {
    notice: outbox.notice,
    emit(event) {
      outbox.emit(event);
      if (event.type !== "attempt:end" && event.type !== "attempt:retract") return;
      const [place, { verdict }] = [placeOf(event.result), event.result];
      if (before.get(place) === verdict) changes.delete(place);
      else changes.set(place, `${place}: ${before.get(place)} → ${verdict} ${event.locator}`);
    },
  };
  await withWatchReports(replay, context, announcer, (each) => carryOut(replay, each, context));
  const heading = `replayed ${plural(standing.length, "attempt")} without the agent: ${plural(changes.size, "verdict")} changed`;
  outbox.emit({ type: "remarks", lines: [heading, ...[...changes.values()].sort()] });
}
