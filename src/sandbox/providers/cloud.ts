import { codeOf, messageOf, UsageError } from "../../core/errors.ts";
import { shortHash } from "../../core/hash.ts";
import { registerSecretsIn } from "../../core/redact.ts";
import type { CreateRequest, Snapshots } from "../provider.ts";
import { lifetimeSeconds } from "./settings.ts";

/** How long a kept sandbox lives where it cannot be suspended, and so goes on costing. */
export const KEPT_SECONDS = 4 * 60 * 60;

const DAY_SECONDS = 24 * 60 * 60;
const SNAPSHOT_PREFIX = "niceeval-snapshot-";

/** All three SDKs need this Node. On an older one, importing two of them ends the process, whatever is caught. */
function requireSdkNode(name: string): void {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  if (major > 22 || (major === 22 && minor >= 19)) return;
  throw new UsageError(
    `${name} needs Node 22.19 or later, and this is ${process.versions.node}`,
    "Run niceeval with a newer Node.",
  );
}

export function requireVariable(names: [string, ...string[]], remedy: string): string {
  const name = names.find((candidate) => process.env[candidate]);
  const value = name && process.env[name];
  if (!name || !value) throw new UsageError(`${names[0]} is not set`, `${remedy} It can go in .env.`);
  registerSecretsIn({ [name]: value });
  return value;
}

export async function importPeer<Module>(name: string, load: () => Promise<Module>): Promise<Module> {
  requireSdkNode(name);
  try {
    return await load();
  } catch (error) {
    if (codeOf(error) !== "ERR_MODULE_NOT_FOUND" || !messageOf(error).includes(`'${name}'`)) throw error;
    throw new UsageError(`the package ${name} is not installed`, `Run \`npm install --save-dev ${name}\`.`);
  }
}

/** A provider connects on first use, so that planning a run needs neither its SDK nor its credentials. */
export function snapshotsThrough(service: () => Promise<{ snapshots: Snapshots }>): Snapshots {
  return {
    has: async (key) => (await service()).snapshots.has(key),
    list: async () => (await service()).snapshots.list(),
    remove: async (key) => (await service()).snapshots.remove(key),
  };
}

/**
 * A snapshot's name, in a form that every service accepts. Such a name is returned as it is, since `Snapshots.list`
 * gives names as keys.
 */
export function snapshotName(key: string): string {
  return isSnapshotName(key) ? key : SNAPSHOT_PREFIX + shortHash(key);
}

export function isSnapshotName(name: string): boolean {
  return name.startsWith(SNAPSHOT_PREFIX);
}

/**
 * The longest life depends on the account's plan, which no call tells. So when the service refuses a request as invalid,
 * it is made again with what the smallest plan allows.
 */
export function creatorWithinPlan(
  smallestSeconds: number,
): <T>(
  request: CreateRequest,
  create: (lifetimeMs: number) => Promise<T>,
  isRefusal: (error: unknown) => boolean,
) => Promise<T> {
  let allowed = DAY_SECONDS;
  return async ({ timeoutMs, feedback }, create, isRefusal) => {
    const seconds = Math.min(lifetimeSeconds(timeoutMs), allowed);
    const created = await create(seconds * 1000).catch(async (error: unknown) => {
      if (seconds <= smallestSeconds || !isRefusal(error)) throw error;
      const shorter = await create(smallestSeconds * 1000);
      allowed = smallestSeconds;
      return shorter;
    });
    if (allowed * 1000 < timeoutMs) {
      const message = `the account's plan ends a sandbox after ${allowed / 60} minutes, which is before the timeout`;
      feedback.diagnostic({ code: "sandbox-lifetime", level: "warning", message });
    }
    return created;
  };
}
