// A foreign task's variables fill in its Compose file. They are never set for the docker CLI itself, which runs on this
// machine, and which `DOCKER_HOST`, `DOCKER_CONFIG` or `LD_PRELOAD` would hand over to the task.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Fields } from "../../../../core/wire.ts";

type Variables = Readonly<Record<string, string>>;

/** What the CLI needs to find its plugins and its engine. */
const CLI_VARIABLES = /^(PATH|HOME|XDG_RUNTIME_DIR|SSH_AUTH_SOCK|DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY))$/;

const PREFIX = "NICEEVAL_TASK_";

/** The CLI's environment for a task. It has the task's variables only under a prefix, where no program acts on them. */
export function cliEnvFor(variables: Variables): NodeJS.ProcessEnv {
  return Object.fromEntries([
    ...Object.entries(process.env).filter(([name]) => CLI_VARIABLES.test(name)),
    ...Object.entries(variables).map(([name, value]) => [PREFIX + name, value]),
  ]);
}

/** Calls `use` with a file for `--env-file`, which gives each variable of `cliEnvFor` its own name back. */
export async function withEnvFile<Value>(variables: Variables, use: (path: string) => Promise<Value>): Promise<Value> {
  const names = Object.keys(variables).filter((name) => /^\w+$/.test(name));
  const folder = await mkdtemp(join(tmpdir(), "niceeval-compose-"));
  try {
    const path = join(folder, "env");
    await writeFile(path, names.map((name) => `${name}="\${${PREFIX}${name}}"\n`).join(""));
    return await use(path);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** A secret or config that comes from a variable is read only when Compose starts or builds, so it gets the prefixed name. */
export function withPrefixedVariables(table: Record<string, Fields>): Record<string, Fields> {
  const prefixed = (each: Fields): Fields =>
    typeof each.environment === "string" ? { ...each, environment: PREFIX + each.environment } : each;
  return Object.fromEntries(Object.entries(table).map(([name, each]) => [name, prefixed(each)]));
}
