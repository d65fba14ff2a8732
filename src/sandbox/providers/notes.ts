import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { writeAtomically } from "../../core/files.ts";
import * as Option from "effect/Option";
import * as Schema from "effect/Schema";
import { shortHash } from "../../core/hash.ts";

export interface Notes<Note> {
  all(): Note[];
  write(key: string, note: Note): void;
  remove(key: string): void;
}

/** What this machine must remember to find a provider's sandboxes again, whichever project made them. */
export function notesOf<Note>(provider: string, schema: Schema.Codec<Note>): Notes<Note> {
  const folder = join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "niceeval", provider);
  const pathOf = (key: string): string => join(folder, `${shortHash(key)}.json`);
  const decode = Schema.decodeUnknownOption(Schema.fromJsonString(schema));
  const read = (name: string): Note[] => {
    try {
      return Option.toArray(decode(readFileSync(join(folder, name), "utf8")));
    } catch {
      // Another run has just removed it.
      return [];
    }
  };
  return {
    all: () => (existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : []).flatMap(read),
    write(key, note) {
      mkdirSync(folder, { recursive: true });
      writeAtomically(pathOf(key), JSON.stringify(note));
    },
    remove: (key) => rmSync(pathOf(key), { force: true }),
  };
}
