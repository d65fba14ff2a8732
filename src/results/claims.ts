// Keeps two runs from paying for the same attempts. Each run writes a file of its own and then looks at the others', so
// a crashed run leaves no lock to break, and no run holds one experiment while it waits for another.
import { mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as Schema from "effect/Schema";
import { codeOf } from "../core/errors.ts";
import { writeAtomically } from "../core/files.ts";
import { parseJson } from "../core/wire.ts";
import { currentOwner, isOwnerAlive, isOwnerDead } from "../sandbox/owner.ts";

const CLAIM_FILE = /^\.claim-([\w-]+)$/;
const POLL_MS = 200;

const Claim = Schema.Struct({
  /** Of the command that the user started. */
  pid: Schema.Number,
  /** Absent for `clean`, which needs the whole folder. */
  experiments: Schema.optional(Schema.Array(Schema.String)),
  shard: Schema.optional(Schema.String),
});

export type Claim = typeof Claim.Type;

type Release = () => void;

/** Gives the way to release the claim, or else the claim that is in its way. */
export async function tryClaim(root: string, claim: Claim): Promise<Release | Claim> {
  for (;;) {
    const rival = rivalOf(root, claim);
    if (rival) return rival;
    const release = write(root, claim);
    if (!rivalOf(root, claim)) return release;
    // Two came at the same moment.
    release();
    await sleep(Math.random() * POLL_MS);
  }
}

export async function awaitClaim(
  root: string,
  claim: Claim,
  { signal, onRival }: { signal: AbortSignal; onRival(rival: Claim): void },
): Promise<Release> {
  for (;;) {
    const outcome = await tryClaim(root, claim);
    if (typeof outcome === "function") return outcome;
    onRival(outcome);
    await sleep(POLL_MS, undefined, { signal });
  }
}

function rivalOf(root: string, { experiments, shard }: Claim): Claim | undefined {
  return otherClaims(root).find((other) => {
    if (shard && other.shard && shard !== other.shard) return false;
    return !experiments || !other.experiments || other.experiments.some((id) => experiments.includes(id));
  });
}

/** One from another machine, as in a restored cache, counts for nothing. */
function otherClaims(root: string): Claim[] {
  return (quietly(() => readdirSync(root)) ?? []).flatMap((name) => {
    const [, owner] = CLAIM_FILE.exec(name) ?? [];
    if (!owner || owner === currentOwner()) return [];
    if (isOwnerDead(owner)) quietly(() => rmSync(join(root, name)));
    const claim = isOwnerAlive(owner) && quietly(() => parseJson(readFileSync(join(root, name), "utf8")));
    return Schema.is(Claim)(claim) ? [claim] : [];
  });
}

/** A folder that cannot be written is reported by whatever first has a result for it. */
function write(root: string, claim: Claim): Release {
  const file = join(root, `.claim-${currentOwner()}`);
  const isNew = quietly(() => (mkdirSync(root), true));
  try {
    writeAtomically(file, JSON.stringify(claim));
  } catch (error) {
    // Another run has just taken away the folder that it had made.
    if (codeOf(error) === "ENOENT") quietly(() => (mkdirSync(root), writeAtomically(file, JSON.stringify(claim))));
  }
  return () => {
    quietly(() => rmSync(file));
    if (isNew) quietly(() => rmdirSync(root));
  };
}

function quietly<Value>(step: () => Value): Value | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}
