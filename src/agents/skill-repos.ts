import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, posix } from "node:path";
import { promisify } from "node:util";
import { messageOf } from "../core/errors.ts";
import { walkHost } from "../sandbox/host-files.ts";
import { packTar } from "../sandbox/tar.ts";
import { withoutLogin } from "./secrets.ts";
import { setupFault } from "./workspace.ts";

const FETCH_TIMEOUT_MS = 300_000;

export interface RepoSkill {
  kind: "repo";
  /** A git URL, or GitHub's `owner/repo`. */
  source: string;
  /** May be left out if the repository has only one. */
  skills?: string[];
  ref?: string;
}

interface Fetched {
  commit: string;
  names: string[];
  /** A tar with a folder for each skill. */
  archive: Buffer;
}

const fetches = new Map<string, Promise<Fetched>>();

/**
 * The host fetches, since it has the user's git credentials and the sandbox may have no git.
 * It does so once, so that all attempts get the same commit of a branch that moves.
 */
export function fetchSkills(spec: RepoSkill): Promise<Fetched> {
  const key = JSON.stringify(spec);
  const fetching =
    fetches.get(key) ??
    fetchAfresh(spec).catch((error: unknown) => {
      fetches.delete(key);
      throw error;
    });
  fetches.set(key, fetching);
  return fetching;
}

async function fetchAfresh(spec: RepoSkill): Promise<Fetched> {
  const source = withoutLogin(spec.source);
  const clone = mkdtempSync(join(tmpdir(), "niceeval-skills-"));
  try {
    const { commit, folders } = await checkOut(clone, spec).catch((error: unknown) => {
      throw setupFault(`could not fetch skills from ${source}: ${messageOf(error)}`);
    });
    const offered = new Map(folders.map((each) => [each === "." ? basename(source, ".git") : basename(each), each]));
    const names = spec.skills ?? (offered.size === 1 ? [...offered.keys()] : []);
    if (names.length === 0 || !names.every((name) => offered.has(name))) {
      throw setupFault(
        `\`skills\` must name skills of ${source}, which has: ${[...offered.keys()].join(", ") || "none"}`,
      );
    }
    const entries = [...offered]
      .filter(([name]) => names.includes(name))
      .flatMap(([name, folder]) =>
        [...walkHost(join(clone, folder), (path) => (path === ".git" ? "skip" : "take"))].map((entry) => ({
          ...entry,
          path: `${name}/${entry.path}`,
        })),
      );
    return { commit, names, archive: packTar(entries) };
  } finally {
    rmSync(clone, { recursive: true, force: true });
  }
}

/** Gives the folders that hold a skill. */
async function checkOut(
  cwd: string,
  { source, ref = "HEAD" }: RepoSkill,
): Promise<{ commit: string; folders: string[] }> {
  const url = /^\w[\w.-]*\/[\w.-]+$/.test(source) ? `https://github.com/${source}.git` : source;
  const options = { cwd, timeout: FETCH_TIMEOUT_MS, env: { ...process.env, GIT_TERMINAL_PROMPT: "0" } };
  // Every command loads this module, and few need a child process.
  const { execFile } = process.getBuiltinModule("node:child_process");
  const git = async (...args: string[]): Promise<string> => (await promisify(execFile)("git", args, options)).stdout;
  await git("init", "--quiet");
  await git("fetch", "--quiet", "--depth=1", "--", url, ref);
  await git("checkout", "--quiet", "FETCH_HEAD");
  const files = (await git("ls-files", "-z", "SKILL.md", "*/SKILL.md")).split("\0").filter(Boolean);
  return { commit: (await git("rev-parse", "HEAD")).trim(), folders: files.map((file) => posix.dirname(file)) };
}
