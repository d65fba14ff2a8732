import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { messageOf, UsageError } from "../core/errors.ts";
import { ExitCode } from "../core/exit-codes.ts";
import { plural } from "../core/text.ts";
import { line } from "../reporters/format.ts";
import { warn, writeLines } from "../reporters/output.ts";
import { shown } from "../results/disk.ts";
import { SNAPSHOT_FILE } from "../results/format.ts";
import type { Query } from "../results/selection.ts";
import { exportSite } from "./export.ts";
import { LiveSite } from "./live-site.ts";
import { serve } from "./server.ts";
import { Site } from "./site.ts";

/** An export is limited to this many of each experiment, since each snapshot adds files for all its attempts. */
const EXPORTED_SNAPSHOTS = 30;

export interface ViewArguments extends Query {
  port?: number;
  open?: boolean;
  out?: string;
  allowSensitiveArtifacts?: boolean;
}

export function runView(args: ViewArguments): Promise<ExitCode> {
  const query = withSnapshotTarget(args);
  return args.out === undefined ? runServer(query, args) : runExport(query, args.out, args.allowSensitiveArtifacts);
}

function withSnapshotTarget({ targets, experiment, run }: Query): Query {
  const snapshot = targets.find((path) => basename(path) === SNAPSHOT_FILE || existsSync(join(path, SNAPSHOT_FILE)));
  if (snapshot === undefined) return { targets, experiment, run };
  if (run !== undefined) throw new UsageError(`${snapshot} and --run both say what to read`, "Give one of them.");
  if (!existsSync(snapshot))
    throw new UsageError(`${snapshot} does not exist`, "`niceeval show --history` lists the snapshots.");
  return { targets: targets.filter((target) => target !== snapshot), experiment, run: snapshot };
}

/** Returns once it listens. The server then holds the process until it is interrupted. */
async function runServer(query: Query, { port = 0, open }: ViewArguments): Promise<ExitCode> {
  if (!Number.isInteger(port) || port < 0 || port > 65_535)
    throw new UsageError("--port must be a whole number from 0 to 65535", "Leave it out for any free port.");
  const locator = locatorIn(query);
  const live = new LiveSite({ ...query, targets: query.targets.filter((target) => target !== locator) });
  if (locator) live.site.selected.store.find(locator);
  live.site.warnings.forEach(warn);
  const address = (await serve(live, port)) + (locator ? `#/attempt/${locator}` : "");
  writeLines(process.stdout, [`Viewer: ${address}`, "Press Ctrl+C to stop it."]);
  if (open ?? (process.stdout.isTTY && !process.env.CI)) await openBrowser(address);
  return ExitCode.holds;
}

async function runExport(query: Query, dir: string, allowsSensitive = false): Promise<ExitCode> {
  if (locatorIn(query)) throw new UsageError("--out takes no locator", "Give eval prefixes, or a snapshot.");
  const site = new Site(query, { maxSnapshots: EXPORTED_SNAPSHOTS });
  if (site.selected.experiments.size === 0)
    throw new UsageError(
      `no results in ${shown(site.selected.store.root)} to export`,
      "Make some with `niceeval run`.",
    );
  const count = await exportSite(site, dir, allowsSensitive);
  site.warnings.forEach(warn);
  writeLines(process.stdout, [`Wrote ${plural(count, "attempt")} to ${line(join(dir, "index.html"), 1000)}`]);
  return ExitCode.holds;
}

function locatorIn({ targets }: Query): string | undefined {
  return targets.find((target) => target.startsWith("@") && !target.includes("/"));
}

async function openBrowser(address: string): Promise<void> {
  const complain = (error: unknown): void =>
    warn(`cannot open a browser (${messageOf(error)}); open the address yourself`);
  const { default: open } = await import("open");
  await open(address).then((child) => child.on("error", complain), complain);
}
