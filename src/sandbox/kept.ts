import * as Schema from "effect/Schema";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../core/errors.ts";
import { writeAtomically } from "../core/files.ts";
import { sha256 } from "../core/hash.ts";
import { compareText } from "../core/json.ts";
import { redactDeep } from "../core/redact.ts";
import { currentOwner, isOwnerDead } from "./owner.ts";

const KeptRecord = Schema.Struct({
  sandboxId: Schema.String,
  provider: Schema.String,
  evalId: Schema.String,
  attempt: Schema.Int,
  experimentId: Schema.optional(Schema.String),
  locator: Schema.String,
  verdict: Schema.String,
  /** `verify` for a sandbox in which the work was graded. Absent for the agent's own. */
  role: Schema.optional(Schema.String),
  keptAt: Schema.String,
  workdir: Schema.String,
  expiresAt: Schema.optional(Schema.String),
  /** As it was last seen. Only the provider knows the state now. */
  state: Schema.String,
});

export type KeptRecord = typeof KeptRecord.Type;

/** The folder of the records, in the results folder. */
export const KEPT_DIR = "sandboxes";

/** What the `sandbox` commands call a kept sandbox. */
export function keptId({ provider, sandboxId }: Pick<KeptRecord, "provider" | "sandboxId">): string {
  return sha256(`${provider}\n${sandboxId}`).slice(0, 12);
}

function pathOf(resultsRoot: string, record: KeptRecord): string {
  return join(resultsRoot, KEPT_DIR, `${keptId(record)}.json`);
}

/** Writes or replaces the record, atomically, and returns its id. Call it before `keep`, so that none is ever unlisted. */
export function writeKept(resultsRoot: string, record: KeptRecord): string {
  const path = pathOf(resultsRoot, record);
  mkdirSync(join(resultsRoot, KEPT_DIR), { recursive: true });
  writeAtomically(path, `${JSON.stringify(redactDeep(record), null, 2)}\n`);
  return keptId(record);
}

/** Oldest first. A damaged record is named in a warning. */
export function listKept(resultsRoot: string, warn: (message: string) => void): KeptRecord[] {
  const folder = join(resultsRoot, KEPT_DIR);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  const records = names.flatMap((name) => {
    try {
      return [Schema.decodeUnknownSync(KeptRecord)(JSON.parse(readFileSync(join(folder, name), "utf8")))];
    } catch (error) {
      warn(`cannot read ${join(folder, name)} (${messageOf(error).replace(/\s+/g, " ")})`);
      return [];
    }
  });
  return records.sort((a, b) => compareText(a.keptAt, b.keptAt));
}

export function forgetKept(resultsRoot: string, record: KeptRecord): void {
  rmSync(pathOf(resultsRoot, record), { force: true });
}

/** Notes that this process is inside the sandbox. The function that it returns leaves, and tells whether others remain. */
export function beginVisit(resultsRoot: string, record: KeptRecord): () => { othersRemain: boolean } {
  const [folder, prefix] = [join(resultsRoot, KEPT_DIR), `${keptId(record)}.visit.`];
  writeFileSync(join(folder, prefix + currentOwner()), "");
  return () => {
    const visitors = readdirSync(folder).flatMap((name) => (name.startsWith(prefix) ? name.slice(prefix.length) : []));
    const gone = visitors.filter((owner) => owner === currentOwner() || isOwnerDead(owner));
    for (const owner of gone) rmSync(join(folder, prefix + owner), { force: true });
    return { othersRemain: visitors.length > gone.length };
  };
}
