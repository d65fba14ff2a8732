import { lstatSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { UsageError } from "../core/errors.ts";
import { writeAtomically } from "../core/files.ts";
import { shortHash } from "../core/hash.ts";
import { writingTo } from "../results/disk.ts";

export const DATA_DIR = "data";
const PAGE_FILE = "index.html";

/** Version 1.0 put no stamp on its files. Its exports are known by their page, and by how their documents start. */
const UNSTAMPED = { pageHash: "33e5cd0cb0453b30", documentStart: "document.currentScript.payload=" };

/** Each file ends in a hash of its name and content, so a file that was edited or copied counts as the user's. */
function stamped(name: string, content: string): string {
  const stamp = `niceeval ${shortHash(`${name}\n${content}`)}`;
  return content + (name === PAGE_FILE ? `<!-- ${stamp} -->\n` : `/* ${stamp} */\n`);
}

export function writeSiteFile(dir: string, name: string, content: string): void {
  writingTo(resolve(dir), () => {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeAtomically(join(dir, name), stamped(name, content));
  });
}

/** Removes an earlier export's documents. If a file of the user's could be in the way, it refuses and changes nothing. */
export function clearSite(dir: string, appFiles: string[]): void {
  const found = writingTo(resolve(dir), () => [...appFiles, DATA_DIR].flatMap((name) => filesAt(dir, name)));
  const hasUnstamped = shortHash(textOf(join(dir, PAGE_FILE)) ?? "") === UNSTAMPED.pageHash;
  const isOurs = (name: string): boolean => {
    const text = textOf(join(dir, name));
    if (text === undefined) return false;
    if (text === stamped(name, text.slice(0, -stamped(name, "").length))) return true;
    return hasUnstamped && (appFiles.includes(name) || text.startsWith(UNSTAMPED.documentStart));
  };
  // A link may stand for a folder that documents go to.
  const inTheWay = found.filter(
    (name) => !name.includes("/") || name.endsWith(".js") || lstatSync(join(dir, name)).isSymbolicLink(),
  );
  const isNew = !found.some((name) => appFiles.includes(name));
  const taken = isNew && found.length > 0 ? DATA_DIR : inTheWay.find((name) => !isOurs(name));
  if (taken) {
    const remedy = "Give --out a new folder, or move that away. A file that was edited counts as yours.";
    throw new UsageError(`${join(dir, taken)} exists, and is not from an export`, remedy);
  }
  for (const name of inTheWay) if (!appFiles.includes(name)) writingTo(resolve(dir), () => rmSync(join(dir, name)));
}

/** All but folders, at or under `name`. Links are not followed. */
function filesAt(dir: string, name: string): string[] {
  const stats = lstatSync(join(dir, name), { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats ? [name] : [];
  return readdirSync(join(dir, name)).flatMap((child) => filesAt(dir, `${name}/${child}`));
}

function textOf(path: string): string | undefined {
  return lstatSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, "utf8") : undefined;
}
