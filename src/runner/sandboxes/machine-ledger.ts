import type { TurnChanges } from "../../core/changes.ts";
import { Fault } from "../../core/errors.ts";
import { administer, watchProcesses } from "../../project/formats/machine.ts";
import type { Ledger } from "../../sandbox/ledger/index.ts";
import type { Instance } from "../../sandbox/provider.ts";
import type { Journal } from "../attempt/journal.ts";

/** Left out of the diff when the workdir is `/`. */
export const SYSTEM_FOLDERS = "bin boot etc lib lib32 lib64 logs run sbin solution tests tmp usr var".split(" ");

const MARK = "/dev/.niceeval-turn";

/** The harness's own files, and what agents keep for themselves. */
const NOT_THE_TASKS = [
  ..."/proc /sys /dev /solution /logs/verifier /tmp/.niceeval-* */.niceeval */.cache */.npm */__pycache__".split(" "),
  ..."*/.claude* */.codex */.gemini */.config/opencode */.local/*/opencode".split(" "),
];

/** Scratch files come and go in these. */
const BUSY_FOLDERS = /^\/(tmp|root|home\/[^/]+)?$/;

// The `find` of busybox compares whole seconds.
const SET_MARK = `: >${MARK} && { find ${MARK} -cnewer ${MARK} 2>/dev/null || sleep 1; }`;

const FIND_CHANGED = `
newer=-newer; ! find ${MARK} -cnewer ${MARK} 2>/dev/null || newer=-cnewer
find / \\( -path "$1" ${NOT_THE_TASKS.map((path) => `-o -path '${path}'`).join(" ")} \\) -prune -o $newer ${MARK} -print 2>/dev/null | head -n 20`;

/**
 * For a task that grades the whole machine. A workspace that is too large to track costs it only its diff, and what a turn
 * did beyond the workspace is noted, since a replay cannot restore that.
 */
export function machineLedger(ledger: Ledger, instance: Instance, journal: Journal): Ledger {
  let isLost = false;
  let leftRunning: () => Promise<string[]>;
  const unlessLost = async <Value>(look: () => Promise<Value>): Promise<Value | undefined> => {
    try {
      return isLost ? undefined : await look();
    } catch (error) {
      if (!(error instanceof Fault) || !["diff-too-large", "workspace-unreadable"].includes(error.code)) throw error;
      isLost = true;
      journal.warn("diff-not-recorded", `the task is graded, but has no diff: ${error.message}`);
      return undefined;
    }
  };
  return {
    get locks() {
      return ledger.locks;
    },
    async beginTurn() {
      await administer(instance, "mark the start of the turn", SET_MARK);
      leftRunning = await watchProcesses(instance);
      return (await unlessLost(() => ledger.beginTurn())) ?? [];
    },
    async endTurn(): Promise<TurnChanges> {
      const changes = await unlessLost(() => ledger.endTurn());
      const found =
        instance.workdir === "/" ? "" : await administer(instance, "look for changes", FIND_CHANGED, instance.workdir);
      const outside = [
        ...found.split("\n").filter((path) => path !== "" && !BUSY_FOLDERS.test(path)),
        ...((await leftRunning()).length > 0 ? ["a running process"] : []),
        ...(changes ? [] : [instance.workdir]),
      ];
      return { workspaceHash: "", files: [], ...changes, excluded: [...(changes?.excluded ?? []), ...outside] };
    },
  };
}
