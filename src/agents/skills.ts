import { existsSync, readFileSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, parse, resolve } from "node:path";
import { UsageError } from "../core/errors.ts";
import { isClutter } from "../core/files.ts";
import { sha256 } from "../core/hash.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { quote } from "../sandbox/shell.ts";
import type { AgentSetupSkill } from "./manifest.ts";
import { withoutLogin } from "./secrets.ts";
import { fetchSkills, type RepoSkill } from "./skill-repos.ts";
import { mustRun } from "./workspace.ts";

export type SkillSpec = LocalSkill | RepoSkill;

export interface LocalSkill {
  kind: "local";
  /** A folder with a SKILL.md, or a Markdown file, relative to the project. */
  path: string;
  name?: string;
}

/** Puts each skill in a folder of its name under `dir`. */
export async function installSkills(
  sandbox: Sandbox,
  specs: readonly SkillSpec[],
  { dir, projectRoot = "." }: { dir: string; projectRoot?: string },
): Promise<AgentSetupSkill[]> {
  const installed: AgentSetupSkill[] = [];
  for (const spec of specs) {
    const installing =
      spec.kind === "local" ? installLocal(sandbox, spec, dir, projectRoot) : installRepo(sandbox, spec, dir);
    installed.push(await installing);
  }
  return installed;
}

/** Copies the skills that a task's image holds, if it has any, to where the agent looks for them. */
export async function installTaskSkills(sandbox: Sandbox, from: string | undefined, dir: string): Promise<void> {
  if (from === undefined) return;
  const [source, target] = [quote(from), quote(dir)];
  const copy = `mkdir -p ${target} && { [ ${source} -ef ${target} ] || cp -RL ${source}/. ${target}; }`;
  await mustRun(sandbox, `copy the task's skills from ${from}`, copy);
}

export function installedSkillNames(skills: readonly AgentSetupSkill[]): string[] {
  return skills.flatMap((skill) => (skill.kind === "local" ? [skill.name] : skill.skills));
}

/** Throws a `UsageError` when there is no skill at the path. */
export function locateSkill(spec: LocalSkill, projectRoot = "."): { path: string; name: string; isFolder: boolean } {
  const path = resolve(projectRoot, spec.path);
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
  if (!existsSync(isFolder ? join(path, "SKILL.md") : path)) {
    throw new UsageError(`there is no skill at ${spec.path}`, "Name a folder with a SKILL.md, or a Markdown file.");
  }
  const ownName = isFolder
    ? basename(path)
    : basename(path) === "SKILL.md"
      ? basename(dirname(path))
      : parse(path).name;
  return { path, isFolder, name: spec.name ?? ownName };
}

async function installLocal(sandbox: Sandbox, spec: LocalSkill, dir: string, root: string): Promise<AgentSetupSkill> {
  const { path, name, isFolder } = locateSkill(spec, root);
  if (isFolder) await sandbox.uploadDirectory(path, `${dir}/${name}`, { ignore: [".git"] });
  else await sandbox.uploadFile(`${dir}/${name}/SKILL.md`, readFileSync(path));
  const hashes = isFolder
    ? filesIn(path).map((file) => `${sha256(readFileSync(join(path, file)))} ${file}\n`)
    : undefined;
  return { kind: "local", name, path: spec.path, sha256: sha256(hashes?.join("") ?? readFileSync(path)) };
}

async function installRepo(sandbox: Sandbox, spec: RepoSkill, dir: string): Promise<AgentSetupSkill> {
  const { commit, names, archive } = await fetchSkills(spec);
  const unpack = `mkdir -p ${quote(dir)} && tar -xpof - -C ${quote(dir)}`;
  await mustRun(sandbox, `write skills to ${dir}`, unpack, { stdin: archive });
  return { kind: "repo", source: withoutLogin(spec.source), ref: spec.ref, commit, skills: names };
}

function filesIn(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((file) => !file.split(/[\\/]/).some((name) => name === ".git" || isClutter(name)))
    .filter((file) => statSync(join(folder, file), { throwIfNoEntry: false })?.isFile())
    .sort();
}
