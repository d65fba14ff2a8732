// What a judge is shown on request, beside the task and the reply.
import { toDiffWindow } from "../../core/changes.ts";
import { uncachedExclusionsOf, type TurnRecord } from "../../core/evidence.ts";
import { patchOf } from "../../core/patch.ts";
import { abridge } from "../../core/text.ts";
import { subagentCallsIn, toolCallsIn } from "../calls.ts";

/** In characters, for each. It is more than any model takes. */
const MAX_LENGTH = 2_000_000;

export function toolsText(turns: readonly TurnRecord[]): string {
  const text = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? "(none)"));
  const calls = [
    ...toolCallsIn(turns).map(
      ({ name, originalName = name, input, status, output }) =>
        `${originalName} ${text(input)}\n${status}, with the result: ${text(output)}`,
    ),
    ...subagentCallsIn(turns).map(
      ({ name, status, output }) => `the subagent ${name}\n${status}, with the result: ${text(output)}`,
    ),
  ];
  return abridge(calls.map((call, at) => `${at + 1}. ${call}`).join("\n\n"), MAX_LENGTH) || "No tool was called.";
}

export function diffText(turns: readonly TurnRecord[]): string {
  const files = turns.flatMap(({ label, changes }) =>
    Object.entries(toDiffWindow(label, changes?.files ?? []).changes).map(([path, change]) => {
      const lines =
        change.binary || change.cut ? ["(its content is binary or too large, and is not shown)"] : patchOf(change);
      return [`----- ${path} (${change.status} in turn ${label}) -----`, ...lines].join("\n");
    }),
  );
  const unseen = uncachedExclusionsOf(turns).map((folder) => `----- ${folder} (changed, but not shown) -----`);
  return abridge([...files, ...unseen].join("\n"), MAX_LENGTH) || "No file was changed.";
}
