import { UsageError } from "../core/errors.ts";
import { isOwnerDead } from "./owner.ts";
import type { Access, ListedSandbox } from "./provider.ts";

/** One line for each provider. A loader throws a `UsageError` when its service cannot be reached from here. */
const LOADERS = new Map<string, () => Promise<Access>>([
  ["local", async () => (await import("./providers/local/access.ts")).localAccess],
  ["docker", async () => (await import("./providers/docker/access.ts")).dockerAccess()],
  ["e2b", async () => (await import("./providers/e2b/service.ts")).connect()],
  ["vercel", async () => (await import("./providers/vercel/service.ts")).connect()],
  ["delta", async () => (await import("./providers/delta/service.ts")).deltaAccess()],
  ["kubernetes", async () => (await import("./providers/kubernetes/access.ts")).kubernetesAccess()],
]);

export const REACHABLE_PROVIDERS: readonly string[] = [...LOADERS.keys()];

const loaded = new Map<string, Promise<Access>>();

export async function accessTo(provider: string): Promise<Access> {
  const access = loaded.get(provider) ?? LOADERS.get(provider)?.();
  if (!access) throw new UsageError(`cannot reach sandboxes of the provider "${provider}"`);
  loaded.set(provider, access);
  return access;
}

/** The sandboxes whose run is known to be dead, and which nobody asked to keep. */
export function orphansAmong(sandboxes: readonly ListedSandbox[]): ListedSandbox[] {
  return sandboxes.filter(({ owner, kept }) => !kept && isOwnerDead(owner));
}
