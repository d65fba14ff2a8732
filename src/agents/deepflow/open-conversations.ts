import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { writeAtomically } from "../../core/files.ts";
import { hashValue } from "../../core/hash.ts";
import { fieldsOf, parseJson } from "../../core/wire.ts";
import { currentOwner, isOwnerDead } from "../../sandbox/owner.ts";
import { Runtime } from "./runtime.ts";

const FOLDER = ".niceeval/.deepflow";

/** A conversation never ends by itself, so each is on record until it is released. Returns the function that does so. */
export function recordConversation(root: string, runtime: Runtime, id: string): () => Promise<void> {
  const path = join(root, FOLDER, `${hashValue([runtime.target, id])}.json`);
  mkdirSync(join(root, FOLDER), { recursive: true });
  writeAtomically(path, JSON.stringify({ owner: currentOwner(), id, ...runtime.target }), 0o600);
  return () => release(runtime, id, path);
}

/** One outcome for each conversation of a dead run. One that could not be released has an `error`, and stays on record. */
export async function releaseOrphanedConversations(root: string): Promise<{ id: string; error?: string }[]> {
  const folder = join(root, FOLDER);
  const outcomes: { id: string; error?: string }[] = [];
  for (const file of existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : []) {
    const { owner, id, program, address } = fieldsOf(parseJson(readFileSync(join(folder, file), "utf8")));
    const isKnownProgram = program === "agentrt" || program === "df-agentrt";
    if (!isKnownProgram || typeof id !== "string" || typeof address !== "string") {
      outcomes.push({ id: file, error: `${join(FOLDER, file)} is damaged` });
    } else if (isOwnerDead(String(owner))) {
      const releasing = release(new Runtime({ program, address }), id, join(folder, file));
      outcomes.push(
        await releasing.then(
          () => ({ id }),
          (error: unknown) => ({ id, error: messageOf(error) }),
        ),
      );
    }
  }
  return outcomes;
}

async function release(runtime: Runtime, id: string, record: string): Promise<void> {
  await runtime.release(id);
  rmSync(record, { force: true });
}
