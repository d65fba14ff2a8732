import type { Feedback } from "../../core/feedback.ts";
import { fieldsOf, itemsOf, parseJson, stringOf } from "../../core/wire.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { commandLine, quote } from "../../sandbox/shell.ts";
import type { AgentSetupManifest } from "../manifest.ts";
import { withoutLogin } from "../secrets.ts";
import { mustRun, setupFault } from "../workspace.ts";
import type { CodingCli, PluginSpec } from "./cli.ts";
import { hasNativeBuild, installNative } from "./native-install.ts";

/** Under HOME, so that it needs no root and a snapshot holds it. */
const PREFIX = "~/.niceeval";
/** Our folder comes first on the PATH. It holds a CLI only if the sandbox's own was missing or had the wrong version. */
const FIND_INSTALLED = `PATH=${PREFIX}/bin:$PATH`;
/** Succeeds if the sandbox has npm, and a Node that is new enough to run the CLIs. */
const HAS_NPM = `command -v npm && ! node -e "process.exit(+(parseInt(process.versions.node) >= 18))"`;

/** A script that runs the CLI, wherever it was found or put. */
export function cliScript(command: string, args: readonly string[]): string {
  return `${FIND_INSTALLED} ${commandLine([command, ...args])}`;
}

/** Installs the CLI unless the sandbox has it, in the version that the user has pinned if any. Gives the version that runs. */
export async function ensureCli(
  sandbox: Sandbox,
  cli: CodingCli,
  pinned: string | undefined,
  feedback: Feedback,
): Promise<string> {
  const present = await versionOf(sandbox, cli);
  if (present && (pinned === undefined || present.version === pinned || present.isOurs)) return present.version;
  const version = pinned ?? cli.release.version;
  const release = `${cli.release.package}@${version}`;
  feedback.progress({ message: `installing ${release}` });
  if ((await sandbox.runShell(HAS_NPM)).exitCode === 0) await installByNpm(sandbox, cli, release);
  else if (hasNativeBuild(cli)) await installNative(sandbox, cli, version, PREFIX);
  else throw setupFault(`could not install ${release}: the sandbox has no npm. Use an image with Node 20 or later.`);
  const installed = await versionOf(sandbox, cli);
  if (!installed) throw setupFault(`${release} was installed, but ${cli.command} does not tell its version`);
  return installed.version;
}

async function installByNpm(sandbox: Sandbox, cli: CodingCli, release: string): Promise<void> {
  const install = `npm install --global --prefix ${PREFIX} --no-audit --no-fund ${quote(release)}`;
  await mustRun(sandbox, `install ${release}`, `${install} && ${cliScript(cli.command, ["--version"])}`, {
    // Two of the CLIs put their binary in place with an install script, which npm 12 runs only when told to.
    env: { npm_config_allow_scripts: cli.release.package },
  });
}

/** Asks the npm package where there is one, since `gemini --version` takes two seconds. */
async function versionOf(
  sandbox: Sandbox,
  { command, release }: CodingCli,
): Promise<{ version: string; isOurs: boolean } | undefined> {
  const { stdout, exitCode } = await sandbox.runShell(
    `${FIND_INSTALLED}; path=$(command -v ${command}) || exit 127
[ "$path" != ${PREFIX}/bin/${command} ] || echo ours
path=$(readlink -f "$path"); manifest="\${path%/*/*}/package.json"
grep -qs '"name": "${release.package}"' "$manifest" && grep -m 1 '"version"' "$manifest" || ${command} --version </dev/null || true`,
  );
  const version = stdout.match(/\d+\.\d+\.\d+[\w.+-]*/)?.[0] ?? "unknown";
  return exitCode === 0 ? { version, isOurs: stdout.startsWith("ours\n") } : undefined;
}

export interface PluginCommands {
  addMarketplace(marketplace: PluginSpec["marketplace"]): string[];
  add(id: string): string[];
}

export async function installPlugins(
  sandbox: Sandbox,
  cli: { name: string; command: string },
  plugins: readonly PluginSpec[] = [],
  commands: PluginCommands,
): Promise<AgentSetupManifest["nativePlugins"]> {
  if (plugins.length === 0) return undefined;
  // This registers the logins as secrets. It must come before the commands, whose text is stored.
  const shown = plugins.map(({ name, marketplace }) => ({
    name,
    marketplace: { ...marketplace, source: withoutLogin(marketplace.source) },
  }));
  const run = (what: string, args: string[]): Promise<string> =>
    mustRun(sandbox, what, cliScript(cli.command, ["plugin", ...args]));
  const idOf = ({ name, marketplace }: PluginSpec): string => `${name}@${marketplace.name}`;
  for (const marketplace of new Map(plugins.map((plugin) => [plugin.marketplace.name, plugin.marketplace])).values()) {
    await run(`add the marketplace ${marketplace.name}`, commands.addMarketplace(marketplace));
  }
  for (const plugin of plugins) await run(`install the plugin ${idOf(plugin)}`, commands.add(idOf(plugin)));
  const list = parseJson(await run("list the plugins", ["list", "--json"]));
  const listed = itemsOf(fieldsOf(list).installed ?? list);
  return shown.map((plugin) => ({
    agent: cli.name,
    ...plugin,
    resolvedVersion: stringOf(listed.find((each) => (each.id ?? each.pluginId) === idOf(plugin))?.version),
  }));
}
