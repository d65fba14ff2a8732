import { resolve } from "node:path";
import { UsageError } from "../core/errors.ts";
import { plural } from "../core/text.ts";
import { listed } from "../reporters/format.ts";
import { decodeAttemptLocator } from "../results/locator.ts";
import { readSnapshot } from "../results/snapshot-reader.ts";
import type { StoredAttempt } from "../results/stored-attempt.ts";
import type { Envelope } from "./documents/types.ts";
import { appFiles, toProblem, toScript } from "./files.ts";
import { clearSite, DATA_DIR, writeSiteFile } from "./site-folder.ts";
import type { Site } from "./site.ts";

type Write = (name: string, envelope: Envelope<unknown>) => void;

/** Writes the page and every document that it can ask for. Resolves to the number of attempts. */
export async function exportSite(site: Site, dir: string, allowsSensitive: boolean): Promise<number> {
  // A locator becomes a file name, and results may come from anywhere.
  const attempts = site.attempts().filter(({ locator }) => decodeAttemptLocator(locator).valid);
  if (!allowsSensitive) requireRedacted(site.selected.store.root, attempts);
  const files = appFiles("exported");
  clearSite(dir, [...files.keys()]);

  const write: Write = (name, envelope) => writeSiteFile(dir, `${DATA_DIR}/${name}.js`, toScript(envelope));
  // index.html is replaced last: until then, it is how the unstamped files of a version 1.0 export are recognized.
  for (const [name, content] of [...files].reverse()) writeSiteFile(dir, name, content);
  for (const attempt of attempts) await writeAttempt(site, attempt, write);
  for (const [name, make] of site.documents()) write(name, { value: await make() });
  write("overview", { value: site.overview() });
  return attempts.length;
}

async function writeAttempt(site: Site, stored: StoredAttempt, write: Write): Promise<void> {
  const { locator } = stored;
  const documents = await site
    .documentsOf(stored)
    .then((lazy) => ({ ...lazy, changes: lazy.changes() }))
    .catch((error: unknown) => write(`attempts/${locator}`, toProblem(error)));
  if (!documents) return;
  const { attempt, conversation, timeline, changes } = documents;
  write(`attempts/${locator}`, { value: attempt });
  conversation.forEach((value, page) => write(`conversations/${locator}-${page}`, { value }));
  if (timeline.length > 0) write(`timelines/${locator}`, { value: timeline });
  if (changes.length > 0) write(`changes/${locator}`, { value: changes });
}

/** A reused attempt's evidence is in the snapshot where it first ran, so that one counts too. */
function requireRedacted(root: string, attempts: StoredAttempt[]): void {
  const paths = attempts.flatMap(({ path, result }) => [path, result.artifactBase ?? path]);
  const raw = [...new Set(paths.map((path) => path.split(/[/\\]/, 2).join("/")))].filter((path) => {
    const found = readSnapshot(root, resolve(root, path));
    return found && ("reason" in found || found.meta.publish?.redaction !== "applied");
  });
  if (raw.length === 0) return;
  throw new UsageError(
    `${plural(raw.length, "snapshot")} stored without redaction may hold secrets: ${listed(raw, 3)}`,
    "Read them with `niceeval view`, then add --allow-sensitive-artifacts.",
  );
}
