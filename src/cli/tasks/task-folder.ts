import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import * as Schema from "effect/Schema";
import { UsageError } from "../../core/errors.ts";
import { writeAtomically } from "../../core/files.ts";
import { projectPath } from "../../core/location.ts";
import { parseJson } from "../../core/wire.ts";
import { idOfPath } from "../../project/discover.ts";
import { isFolder } from "../../project/formats/folders.ts";
import { taskFolders } from "../../project/formats/git/load.ts";
import type { Commit } from "../../project/formats/git/repository.ts";
import { INSTRUCTION_FILE, readTask, TASK_FILE, unreviewed, type Task } from "../../project/formats/git/task.ts";
import { flaw, readText } from "../../project/formats/text-file.ts";

const MAX_SLUG = 50;

/** The content of `tried.json`, by commit. A commit with no `reason` became a task. `settings` is a hash of how it was tried. */
const Tried = Schema.Record(
  Schema.String,
  Schema.Struct({ settings: Schema.String, reason: Schema.optional(Schema.String) }),
);

/** Where `tasks from-git` writes. It never changes a task that is there, since the team edits those. */
export class TaskFolder {
  /** From the project's root, as is `evalFile`. */
  readonly path: string;
  readonly evalFile: string;
  readonly triedFile: string;
  readonly #settings: string;
  readonly #commits: Set<string>;
  #tried: typeof Tried.Type;

  constructor(absolute: string, settings: string) {
    this.path = projectPath(absolute) || ".";
    const name = this.path === "evals" ? "history" : basename(absolute);
    this.evalFile = this.path.startsWith("evals/") ? `${this.path}.eval.ts` : `evals/${name}.eval.ts`;
    this.triedFile = join(this.path, "tried.json");
    if (existsSync(absolute) && !isFolder(absolute))
      throw new UsageError(`${this.path} is not a folder`, "Name another with --out.");
    if (existsSync(this.evalFile) && !existsSync(this.triedFile) && !readText(this.evalFile).includes(this.path))
      throw new UsageError(
        `${this.evalFile} exists, and does not load ${this.path}`,
        "Name another folder with --out.",
      );
    this.#settings = settings;
    this.#commits = new Set(taskFolders(absolute).map((folder) => readTask(folder).commit));
    this.#tried = readTried(this.triedFile);
  }

  /** The id that selects all of its tasks. */
  get id(): string {
    return idOfPath(this.evalFile);
  }

  has(commit: string): boolean {
    return this.#commits.has(commit);
  }

  /** Why the commit has no task, if an earlier run with the same settings tried it. */
  earlierReason(commit: string): string | undefined {
    const tried = this.#tried[commit];
    return tried?.settings === this.#settings ? (tried.reason ?? "its task was deleted") : undefined;
  }

  note(commit: string, reason?: string): void {
    this.#tried = { ...this.#tried, [commit]: { settings: this.#settings, reason } };
    mkdirSync(this.path, { recursive: true });
    writeAtomically(this.triedFile, toJson(this.#tried));
  }

  add(task: Task, { id, message }: Commit): void {
    const name = [id.slice(0, 8), slugOf(message)].filter(Boolean).join("-");
    // The loader passes over a hidden folder, so it never meets half a task.
    const partial = join(this.path, `.${name}`);
    rmSync(partial, { recursive: true, force: true });
    mkdirSync(partial, { recursive: true });
    writeFileSync(join(partial, TASK_FILE), toJson(task));
    writeFileSync(join(partial, INSTRUCTION_FILE), unreviewed(message));
    renameSync(partial, join(this.path, name));
    this.writeEvalFile();
    this.note(id);
  }

  writeEvalFile(): void {
    if (existsSync(this.evalFile)) return;
    mkdirSync(dirname(this.evalFile), { recursive: true });
    const load = `export default await loadGitTasks(${JSON.stringify(this.path)});`;
    writeFileSync(this.evalFile, `import { loadGitTasks } from "niceeval/loaders";\n\n${load}\n`);
  }
}

const toJson = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

function readTried(file: string): typeof Tried.Type {
  const tried = existsSync(file) ? parseJson(readText(file)) : {};
  if (Schema.is(Tried)(tried)) return tried;
  throw flaw(file, undefined, "it is damaged", "Delete it. The commits that have no task are then tried again.");
}

/** The first words of the subject. */
function slugOf(message: string): string {
  const words =
    message
      .split("\n")[0]
      ?.normalize("NFD")
      .replace(/\p{M}/gu, "")
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  const slug = words.join("-");
  return slug.length > MAX_SLUG ? slug.slice(0, MAX_SLUG + 1).replace(/-[^-]*$/, "") : slug;
}
