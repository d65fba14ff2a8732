import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, parse, resolve } from "node:path";
import { promisify } from "node:util";
import { UsageError, messageOf } from "../core/errors.ts";
import { sha256 } from "../core/hash.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { quote } from "../sandbox/shell.ts";
import type { AgentSetupSkill } from "./manifest.ts";
import { mustRun, setupFault } from "./workspace.ts";

const FETCH_TIMEOUT_MS = 300_000;

export type SkillSpec = LocalSkill | RepoSkill;

interface LocalSkill {
  kind: "local";
  /** A folder with a SKILL.md, or a Markdown file, relative to the project. */
  path: string;
  name?: string;
}

interface RepoSkill {
  kind: "repo";
  /** A git URL, or GitHub's `owner/repo`. */
  source: string;
  /** May be left out if the repository has only one. */
  skills?: string[];
  ref?: string;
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

/** The host fetches, since it has the user's git credentials and the sandbox may have no git. */
async function installRepo(sandbox: Sandbox, spec: RepoSkill, dir: string): Promise<AgentSetupSkill> {
  const clone = mkdtempSync(join(tmpdir(), "niceeval-skills-"));
  try {
    const commit = await fetchInto(clone, spec);
    const folders = filesIn(clone).flatMap((file) => (basename(file) === "SKILL.md" ? [dirname(file)] : []));
    const offered = new Map(
      folders.map((each) => [each === "." ? basename(spec.source, ".git") : basename(each), each]),
    );
    const names = spec.skills ?? (offered.size === 1 ? [...offered.keys()] : []);
    if (names.length === 0 || !names.every((name) => offered.has(name))) {
      throw setupFault(
        `\`skills\` must name skills of ${spec.source}, which has: ${[...offered.keys()].join(", ") || "none"}`,
      );
    }
    for (const [name, folder] of offered) {
      if (names.includes(name))
        await sandbox.uploadDirectory(join(clone, folder), `${dir}/${name}`, { ignore: [".git"] });
    }
    return { kind: "repo", source: spec.source, ref: spec.ref, commit, skills: names };
  } finally {
    rmSync(clone, { recursive: true, force: true });
  }
}

async function fetchInto(cwd: string, { source, ref = "HEAD" }: RepoSkill): Promise<string> {
  const url = /^\w[\w.-]*\/[\w.-]+$/.test(source) ? `https://github.com/${source}.git` : source;
  const options = { cwd, timeout: FETCH_TIMEOUT_MS, env: { ...process.env, GIT_TERMINAL_PROMPT: "0" } };
  const git = (...args: string[]): Promise<{ stdout: string }> => promisify(execFile)("git", args, options);
  try {
    await git("init", "--quiet");
    await git("fetch", "--quiet", "--depth=1", "--", url, ref);
    await git("checkout", "--quiet", "FETCH_HEAD");
    return (await git("rev-parse", "HEAD")).stdout.trim();
  } catch (error) {
    throw setupFault(`could not fetch skills from ${source}: ${messageOf(error)}`);
  }
}

function filesIn(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((file) => !file.split(/[\\/]/).includes(".git"))
    .filter((file) => statSync(join(folder, file), { throwIfNoEntry: false })?.isFile())
    .sort();
}
