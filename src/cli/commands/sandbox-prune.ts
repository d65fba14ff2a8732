import { releaseOrphanedConversations } from "../../agents/deepflow/open-conversations.ts";
import { messageOf, UsageError } from "../../core/errors.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { warn } from "../../reporters/output.ts";
import { accessTo, orphansAmong, REACHABLE_PROVIDERS } from "../../sandbox/access.ts";
import type { KeptRecord } from "../../sandbox/kept.ts";
import type { Access } from "../../sandbox/provider.ts";
import { keptRecords, say } from "./sandbox-kept.ts";

interface Removal {
  what: string;
  error?: string;
}

export async function prune({ snapshots }: { snapshots: boolean }): Promise<ExitCode> {
  const kept = keptRecords();
  const removals: Removal[] = [];
  for (const provider of REACHABLE_PROVIDERS) {
    try {
      const access = await accessTo(provider);
      removals.push(...(await removeOrphans(provider, access, kept)));
      if (snapshots) removals.push(...(await removeSnapshots(provider, access)));
    } catch (error) {
      // Few users have every provider set up.
      if (error instanceof UsageError) say(`skipped ${provider}: ${error.message}`);
      else removals.push({ what: `the ${provider} sandboxes`, error: messageOf(error) });
    }
  }
  for (const { id, error } of await releaseOrphanedConversations(process.cwd())) {
    removals.push({ what: `DeepFlow conversation ${id}`, error });
  }
  for (const { what, error } of removals) {
    if (error === undefined) say(`removed ${what}`);
    else warn(`cannot remove ${what}: ${error}`);
  }
  if (removals.length === 0) say("Nothing to remove.");
  return removals.some(({ error }) => error !== undefined) ? ExitCode.noAnswer : ExitCode.holds;
}

async function removeOrphans(provider: string, access: Access, kept: KeptRecord[]): Promise<Removal[]> {
  const spared = new Set(kept.filter((record) => record.provider === provider).map(({ sandboxId }) => sandboxId));
  const orphans = orphansAmong(await access.list()).filter(({ id }) => !spared.has(id));
  return Promise.all(
    orphans.map(async ({ id }) => ({
      what: `${provider} sandbox ${id}`,
      error: await access.destroy(id).then(() => undefined, messageOf),
    })),
  );
}

async function removeSnapshots(provider: string, { snapshots }: Access): Promise<Removal[]> {
  const removals: Removal[] = [];
  for (const key of (await snapshots?.list()) ?? []) {
    const what = `${provider} snapshot ${key}`;
    try {
      await snapshots?.remove(key);
      removals.push({ what });
    } catch (error) {
      say(`left ${what}: ${messageOf(error)}`);
    }
  }
  return removals;
}
