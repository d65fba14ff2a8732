import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { promisify } from "node:util";
import { messageOf } from "../../core/errors.ts";
import { cachePath } from "../../core/files.ts";
import { clip } from "../../core/text.ts";
import { parseJson } from "../../core/wire.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { mustRun, setupFault, writeFile } from "../workspace.ts";
import type { CodingCli } from "./cli.ts";

// Three of the CLIs are native programs, which their makers publish on npm for each platform. This machine downloads
// the right one and sends it in, so the sandbox needs no Node and no network.

interface Machine {
  arch: "x64" | "arm64";
  isMusl: boolean;
  hasAvx2: boolean;
}

interface Build {
  /** For `npm pack`. */
  spec: string;
  /** Within the package. A pattern. */
  program: string;
}

const BUILDS: Record<string, (version: string, machine: Machine) => Build> = {
  claude: (version, { arch, isMusl }) => ({
    spec: `@anthropic-ai/claude-code-linux-${arch}${isMusl ? "-musl" : ""}@${version}`,
    program: "claude",
  }),
  codex: (version, { arch }) => ({ spec: `@openai/codex@${version}-linux-${arch}`, program: "vendor/*/bin/codex" }),
  opencode: (version, { arch, isMusl, hasAvx2 }) => ({
    spec: `opencode-linux-${arch}${arch === "x64" && !hasAvx2 ? "-baseline" : ""}${isMusl ? "-musl" : ""}@${version}`,
    program: "bin/opencode",
  }),
};

/** Prints the system, the processor, the C library's loaders and AVX2. Debian may have musl too, so glibc's loader decides. */
const DESCRIBE = `uname -s; uname -m; ls /lib*/ld-linux* /lib/ld-musl* 2>/dev/null; grep -o -m 1 avx2 /proc/cpuinfo; exit 0`;

/** On musl, opencode needs libstdc++ and Claude Code's shell tool needs bash. Alpine's packages are only unpacked. */
const ALPINE_PACKAGES: Record<string, string> = {
  opencode: "ls /usr/lib/libstdc++.so.6 || unpack libstdc++",
  claude: "command -v bash || unpack bash",
};
const UNPACK = `unpack() {
  command -v apk || { echo "The image needs $1." >&2; exit 1; }
  apk fetch --no-cache --recursive "$1" && rm -f musl-*.apk && for file in *.apk; do tar -xzf "$file" && rm "$file" || exit; done
}`;

/** The script that starts the CLI. It points the CLI at our own libraries, bash and certificates where the image lacks them. */
const launcherOf = (command: string, program: string): string => `#!/bin/sh
own=\${0%/*/*}/native/${command}
[ ! -d "$own/usr/lib" ] || export LD_LIBRARY_PATH="\${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$own/usr/lib"
[ ! -x "$own/bin/bash" ] || export SHELL="$own/bin/bash"
[ -s /etc/ssl/certs/ca-certificates.crt ] || [ -d /etc/pki ] || export CODEX_CA_CERTIFICATE="\${CODEX_CA_CERTIFICATE:-\${SSL_CERT_FILE:-$own/roots.pem}}"
exec "$own"/${program} "$@"
`;

export const hasNativeBuild = ({ command }: CodingCli): boolean => Object.hasOwn(BUILDS, command);

/** Installs the CLI under `prefix`, and changes nothing else in the sandbox. */
export async function installNative(
  sandbox: Sandbox,
  { command, release }: CodingCli,
  wanted: string,
  prefix: string,
): Promise<void> {
  const machine = await machineOf(sandbox);
  const version = /^\d+\.\d+\.\d+/.test(wanted) ? wanted : await newestOf(`${release.package}@${wanted}`);
  const build = BUILDS[command]?.(version, machine);
  if (!build) throw setupFault(`${command} runs only under Node`);
  const folder = `${prefix}/native/${command}`;
  const unpack = `rm -rf ${folder} ${prefix}/bin/${command} && mkdir -p ${folder} && cd ${folder} && tar -xzof - --strip-components 1`;
  await mustRun(sandbox, `unpack ${build.spec}`, unpack, { stdin: await readFile(await download(build.spec)) });
  const additions = machine.isMusl && ALPINE_PACKAGES[command];
  if (additions) await mustRun(sandbox, `complete ${command} for musl`, `${UNPACK}\ncd ${folder} && { ${additions}; }`);
  await writeFile(sandbox, `${folder}/roots.pem`, rootCertificates.join("\n"));
  await writeFile(sandbox, `${prefix}/bin/${command}`, launcherOf(command, build.program));
  await mustRun(
    sandbox,
    `run ${command}`,
    `chmod +x ${prefix}/bin/${command} && ${prefix}/bin/${command} --version </dev/null`,
  );
}

async function machineOf(sandbox: Sandbox): Promise<Machine> {
  const text = await mustRun(sandbox, "find the sandbox's platform", DESCRIBE);
  const [, processor] = /^Linux\n(x86_64|aarch64)\n/.exec(text) ?? [];
  if (!processor) throw setupFault("the sandbox has no npm, and is not Linux on x64 or arm64. Use an image with Node.");
  return {
    arch: processor === "x86_64" ? "x64" : "arm64",
    isMusl: !text.includes("ld-linux"),
    hasAvx2: text.includes("avx2"),
  };
}

async function newestOf(spec: string): Promise<string> {
  const newest = [parseJson(await npm("view", spec, "version", "--json"))].flat().at(-1);
  if (typeof newest !== "string") throw setupFault(`npm has no ${spec}`);
  return newest;
}

const downloads = new Map<string, Promise<string>>();

/** The path of the package's archive, which is kept for later runs. */
function download(spec: string): Promise<string> {
  const path = cachePath("agents", `${spec.replace(/[^\w.-]+/g, "-").replace(/^-/, "")}.tgz`);
  const fetchOnce = async (): Promise<string> => {
    if (existsSync(path)) return path;
    await mkdir(cachePath("agents"), { recursive: true });
    const folder = await mkdtemp(`${path}.`);
    try {
      await npm("pack", spec, "--pack-destination", folder);
      await rename(join(folder, (await readdir(folder))[0] ?? ""), path);
      return path;
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  };
  const pending = downloads.get(spec) ?? fetchOnce().finally(() => downloads.delete(spec));
  downloads.set(spec, pending);
  return pending;
}

/** Runs the host's npm, so the user's registry and login apply. */
async function npm(...args: string[]): Promise<string> {
  try {
    return (await promisify(execFile)("npm", [...args, "--loglevel=error"])).stdout;
  } catch (error) {
    throw setupFault(
      `the sandbox has no npm, and this machine's could not get the CLI for it: ${clip(messageOf(error), 1000)}`,
    );
  }
}
