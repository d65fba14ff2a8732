import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { UsageError } from "../core/errors.ts";
import { plural } from "../core/text.ts";
import { listed } from "../reporters/format.ts";
import { writingTo } from "../results/disk.ts";
import { decodeAttemptLocator } from "../results/locator.ts";
import { readSnapshot } from "../results/snapshot-reader.ts";
import type { StoredAttempt } from "../results/stored-attempt.ts";
import type { Envelope } from "./documents/types.ts";
import { appFiles, GENERATOR_TAG, toProblem, toScript } from "./files.ts";
import type { Site } from "./site.ts";

const DATA_DIR = "data";

type Write = (name: string, envelope: Envelope<unknown>) => void;

/** Writes the page and every document that it can ask for. Resolves to the number of attempts. */
export async function exportSite(site: Site, dir: string, allowsSensitive: boolean): Promise<number> {
  // A locator becomes a file name, and results may come from anywhere.
  const attempts = site.attempts().filter(({ locator }) => decodeAttemptLocator(locator).valid);
  if (!allowsSensitive) requireRedacted(site.selected.store.root, attempts);
  const files = appFiles();
  requireOwnFolder(dir, [...files.keys(), DATA_DIR]);

  const writeFile = (name: string, content: string): void =>
    writingTo(resolve(dir), () => {
      mkdirSync(dirname(join(dir, name)), { recursive: true });
      writeFileSync(join(dir, name), content);
    });
  const write: Write = (name, envelope) => writeFile(`${DATA_DIR}/${name}.js`, toScript(envelope));
  for (const [name, content] of files) writeFile(name, content);
  rmSync(join(dir, DATA_DIR), { recursive: true, force: true });
  for (const attempt of attempts) await writeAttempt(site, attempt, write);
  for (const [name, side] of site.sides()) write(name, { value: side() });
  write("history", { value: await site.history() });
  write("grid", { value: site.grid() });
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

/** An earlier export is replaced. Anything else of the same names is the user's. */
function requireOwnFolder(dir: string, names: string[]): void {
  const page = join(dir, "index.html");
  if (existsSync(page) && readFileSync(page, "utf8").includes(GENERATOR_TAG)) return;
  const taken = names.find((name) => existsSync(join(dir, name)));
  if (taken) throw new UsageError(`${join(dir, taken)} exists, and is not from an export`, "Give --out a new folder.");
}
