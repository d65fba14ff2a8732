import { UsageError } from "../../core/errors.ts";
import { defineCommand } from "../command.ts";
import { numberFlag } from "../flags.ts";

const UNIT_MS: Record<string, number> = { h: 3_600_000, d: 86_400_000, w: 7 * 86_400_000 };

export const clean = defineCommand({
  usage: "clean",
  describe: "Delete the stored results, or only old ones",
  options: (parser) =>
    parser
      .options({
        keep: numberFlag("keep", "Delete only what is beyond each experiment's newest n snapshots"),
        "older-than": {
          type: "string",
          requiresArg: true,
          coerce: toAgeMs,
          describe: "Delete only snapshots older than this, such as 12h, 30d or 8w",
        },
        dry: { type: "boolean", describe: "Say what would be deleted, and delete nothing" },
        yes: { alias: "y", type: "boolean", describe: "Do not ask" },
      })
      .epilogue(
        "--keep and --older-than never delete current results. Without them, the next run pays for every attempt again. Kept sandboxes stay on record: see `niceeval sandbox list`.",
      ),
  async run({ keep, olderThan, dry, yes }) {
    const { runClean } = await import("../results/clean.ts");
    return runClean({ keep, olderThanMs: olderThan, dry, yes });
  },
});

function toAgeMs(text: string): number {
  const [, count, unit = ""] = /^(\d+(?:\.\d+)?)([hdw])$/.exec(text) ?? [];
  const unitMs = UNIT_MS[unit];
  if (unitMs) return Number(count) * unitMs;
  throw new UsageError(`--older-than is "${text}", and must be hours, days or weeks, such as 12h, 30d or 8w`);
}
