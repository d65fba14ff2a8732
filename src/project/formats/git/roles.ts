// What each file of a repository is for: a test, a part of the test runner, or a list of dependencies.
import { posix } from "node:path";
import picomatch from "picomatch";
import { isRecord } from "../../../core/json.ts";
import { parseJson, stringOf } from "../../../core/wire.ts";
import { only, type Repository, type Tree } from "./repository.ts";

export type PathTest = (path: string) => boolean;

/** As in `.gitignore`, a glob with no slash fits at any depth, and a folder stands for all that it holds. */
function matching(globs: readonly string[]): PathTest {
  const patterns = globs.flatMap((written) => {
    const glob = written.replace(/\/$/, "");
    const anchored = glob.includes("/") ? glob.replace(/^\.?\//, "") : `**/${glob}`;
    return [anchored, `${anchored}/**`];
  });
  const fits = picomatch(patterns, { dot: true });
  return (path) => fits(path);
}

const USUAL_TESTS = [
  "{test,tests,spec,e2e,testdata,__tests__,__snapshots__,__mocks__,*.Tests}",
  "{tests,conftest}.py",
  "/{test,tests}.*",
  "*.{test,spec}.*",
  "*_{test,spec}.*",
  "test_*.*",
  "test-*.{js,mjs,cjs,ts,sh}",
];

export const testsOf = (globs: readonly string[] = USUAL_TESTS): PathTest => matching(globs);

export const isLockFile = matching([
  "*.{lock,lockb,lockfile}",
  "*{-,.}lock.{json,yaml}",
  "{npm-shrinkwrap.json,go.sum,Package.resolved,pylock*.toml,requirements*.txt}",
]);

export const isManifest = matching([
  "{package.json,pnpm-workspace.yaml,deno.json,pyproject.toml,setup.py,setup.cfg,Pipfile}",
  "{go.mod,Cargo.toml,Gemfile,composer.json,mix.exs,pom.xml,build.gradle,build.gradle.kts,*.csproj}",
]);

const isRunnerConfig = matching([
  "{.npmrc,.yarnrc,.yarnrc.yml,bunfig.toml,.mocharc*,.taprc,{vite,vitest,jest,ava,playwright}.{config,workspace,setup}.*}",
  "{conftest.py,pytest.ini,.pytest.ini,pytest.toml,tox.ini,noxfile.py,.rspec,phpunit.xml*}",
  "{Makefile,makefile,GNUmakefile,justfile,Rakefile}",
]);

/** Installed packages, and the like. In grading they are as `setup` left them, whatever the agent did to its own. */
export const INSTALLED_FOLDERS = [".git", "node_modules", ".venv", "venv", "__pycache__"];

export const isInstalled: PathTest = (path) => path.split("/").some((name) => INSTALLED_FOLDERS.includes(name));

const INTERPRETER = /^((ba|da|z)?sh|node|tsx|bun|python[\d.]*|ruby|perl|php|exec|source|\.)$/;
const SCRIPT = /(\.((ba|z)?sh|[cm]?[jt]s|py|rb|pl|php)|^[^.]*)$/;
const SHELL_SCRIPT = /(\.(ba)?sh|^[^.]*)$/;

/** The files that decide how the tests are run: manifests, runners' settings, and the scripts that the command starts. */
export async function runnerOf(repository: Repository, tree: Tree, command: string): Promise<PathTest> {
  const textOf = async (path: string): Promise<string> =>
    Buffer.from((await repository.read(only(tree, (each) => each === path)))[0]?.bytes ?? []).toString();
  const manifest = parseJson(await textOf("package.json"));
  const npmScripts = isRecord(manifest) && isRecord(manifest.scripts) ? manifest.scripts : {};
  const started = new Set<string>();
  // A set's loop also visits what is added during it.
  const scripts = new Set([command]);
  for (const script of scripts) {
    for (const words of commandsIn(script)) {
      for (const name of words.flatMap((word) => [`pre${word}`, word, `post${word}`]))
        scripts.add(stringOf(npmScripts[name]) ?? "");
      if (words[0] === "make") scripts.add(recipesOf(await textOf("Makefile"), words.slice(1)));
      const program = posix.normalize(words.find((word) => !INTERPRETER.test(word)) ?? "");
      if (!tree.has(program) || !SCRIPT.test(posix.basename(program))) continue;
      started.add(program);
      if (SHELL_SCRIPT.test(posix.basename(program))) scripts.add(await textOf(program));
    }
  }
  return (path) => started.has(path) || isManifest(path) || isRunnerConfig(path);
}

/** The commands behind those targets, or the first one. Other targets may start the code that the agent is to change. */
function recipesOf(makefile: string, targets: string[]): string {
  const rules = [...makefile.matchAll(/^(\w[^:=\n]*):+(?!=)(.*)((?:\n(?:[\t#].*|$))*)/gm)];
  const asked = rules.filter(([, names = ""], index) =>
    targets.length > 0 ? names.split(/\s+/).some((name) => targets.includes(name)) : index === 0,
  );
  return asked.map(([, , needs = "", recipe]) => `${needs.trim() && `make ${needs}`}${recipe}`).join("\n");
}

/** The words of each command of a script, without flags and assignments. */
function commandsIn(script: string): string[][] {
  const commands = script.split(/[\n;&|()]/).map((command) => command.split(/[\s"'@]+/));
  return commands.map((words) => words.filter((word) => !/^(-|\w+=|$)/.test(word)));
}
