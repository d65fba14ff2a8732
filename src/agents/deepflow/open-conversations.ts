import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as Option from "effect/Option";
import * as Schema from "effect/Schema";
import { messageOf } from "../../core/errors.ts";
import { writeAtomically } from "../../core/files.ts";
import { currentOwner, isOwnerDead } from "../../sandbox/owner.ts";
import { Runtime } from "./runtime.ts";

const FOLDER = ".niceeval/.deepflow";

const Entry = Schema.Struct({
  owner: Schema.String,
  program: Schema.Literals(["agentrt", "df-agentrt"]),
  address: Schema.String,
  provider: Schema.String,
  key: Schema.String,
  /** Absent until the create has answered. */
  id: Schema.optional(Schema.String),
});

type Entry = typeof Entry.Type;

const decodeEntry = Schema.decodeUnknownOption(Schema.fromJsonString(Entry));

export interface ConversationRecord {
  note(id?: string): void;
  remove(): void;
}

/** A conversation never ends by itself, so each is on record from before its create until its release. */
export function recordOf(root: string, { target }: Runtime, provider: string, key: string): ConversationRecord {
  const path = join(root, FOLDER, `${key}.json`);
  return {
    note(id) {
      const entry: Entry = { owner: currentOwner(), ...target, provider, key, id };
      mkdirSync(join(root, FOLDER), { recursive: true });
      writeAtomically(path, JSON.stringify(entry), 0o600);
    },
    remove: () => rmSync(path, { force: true }),
  };
}

/** One outcome for each conversation of a dead run. One that could not be released has an `error`, and stays on record. */
export async function releaseOrphanedConversations(root: string): Promise<{ id: string; error?: string }[]> {
  const folder = join(root, FOLDER);
  const outcomes: { id: string; error?: string }[] = [];
  for (const file of existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : []) {
    const entry = Option.getOrUndefined(decodeEntry(readFileSync(join(folder, file), "utf8")));
    if (entry && !isOwnerDead(entry.owner)) continue;
    try {
      if (!entry) throw new Error("its record is damaged");
      outcomes.push({ id: await release(entry) });
      rmSync(join(folder, file), { force: true });
    } catch (error) {
      const remedy = `To give up on it, delete ${join(FOLDER, file)}`;
      outcomes.push({ id: entry?.id ?? entry?.key ?? file, error: `${messageOf(error)}. ${remedy}` });
    }
  }
  return outcomes;
}

async function release({ program, address, provider, key, id: known }: Entry): Promise<string> {
  const runtime = new Runtime({ program, address });
  // The key names the conversation, if the first create got through. If not, this one is empty and ends at once.
  const id = known ?? (await runtime.create(["--provider", provider], key));
  // A release stops only new turns. A turn that has ended may refuse to be cancelled.
  await runtime
    .invocations(id)
    .then((turns) => Promise.all(turns.slice(-1).map((last) => runtime.cancel(last))))
    .catch(() => {});
  await runtime.release(id);
  return id;
}
