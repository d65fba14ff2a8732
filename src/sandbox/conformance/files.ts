import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { createCheckpoint, restoreCheckpoint } from "../checkpoint.ts";
import { createSandbox } from "../handle.ts";
import { openLedger } from "../ledger/index.ts";
import { applyChanges, readWorkspace, replaceInWorkspace } from "../workspace.ts";
import { type Check, outputOf } from "./check.ts";

const LONG_PATH = `${"deep/".repeat(30)}it's a \\n é.txt`;

const AGENT_WORK = String.raw`
echo after >edited; rm deleted; chmod +x tool; ln -s /etc/passwd link; printf '\000\377' >binary
echo 1 >"$(printf 'odd\376')"; echo 2 >"$(printf 'odd\377')"; echo 3 >"$(printf 'line\nbreak')"
mkdir -p nested/.git node_modules; echo x >nested/.git/HEAD; echo 4 >nested/file; echo y >node_modules/index.js
cp -p hidden .times; echo B >hidden; touch -r .times hidden; rm .times; mkfifo pipe`;

const CHANGED = [
  "binary",
  "deleted",
  "edited",
  "hidden",
  "line\nbreak",
  "link",
  "nested/file",
  "odd\udcfe",
  "odd\udcff",
  "tool",
];

export const fileChecks: Check[] = [
  {
    name: "text files, long names and missing files",
    async run({ sandbox }) {
      await sandbox.writeFiles({ [LONG_PATH]: "é\r\n", empty: "" });
      assert.equal(await sandbox.readFile(LONG_PATH), "é\r\n");
      assert.equal(await sandbox.readFile("empty"), "");
      await outputOf(sandbox, "echo more >>empty && touch deep/deep/new");
      const exists = await Promise.all(["empty", "deep", "missing"].map((path) => sandbox.fileExists(path)));
      assert.deepEqual(exists, [true, false, false]);
      await assert.rejects(sandbox.readFile("missing"), { code: "file-missing" });
    },
  },
  {
    name: "a large binary file",
    async run({ sandbox }) {
      const bytes = randomBytes(8 * 1024 * 1024 + 1);
      await sandbox.uploadFile("large.bin", bytes);
      assert.ok(bytes.equals(await sandbox.downloadFile("large.bin")), "the bytes differ");
      await outputOf(sandbox, "rm large.bin");
    },
  },
  {
    name: "uploads keep modes and links",
    async run({ sandbox, instance }) {
      await instance.write([
        { path: `${instance.workdir}/bin/run`, kind: "file", mode: 0o755, bytes: Buffer.from("#!/bin/sh\necho ran\n") },
        { path: `${instance.workdir}/shortcut`, kind: "link", mode: 0o777, bytes: Buffer.from("bin/run") },
        { path: `${instance.workdir}/vacant`, kind: "folder", mode: 0o755, bytes: Buffer.alloc(0) },
      ]);
      assert.equal(await outputOf(sandbox, "./shortcut && readlink shortcut && rmdir vacant"), "ran\nbin/run\n");
    },
  },
  {
    name: "checkpoints",
    async run({ sandbox }) {
      await sandbox.writeFiles({ "saved/note": "kept" });
      const checkpoint = await createCheckpoint(sandbox, ["saved", "/no/such/path"]);
      await outputOf(sandbox, "rm -r saved");
      await restoreCheckpoint(sandbox, await createCheckpoint(sandbox, ["/no/such/path"]));
      await restoreCheckpoint(sandbox, checkpoint);
      assert.equal(await sandbox.readFile("saved/note"), "kept");
    },
  },
  {
    name: "a turn's changes are found, and rebuild the workspace",
    async run(subject) {
      const instance = await subject.create();
      const sandbox = createSandbox(instance, { localRoot: "." });
      await sandbox.writeFiles({ edited: "before\n", deleted: "x", tool: "x", hidden: "A\n", same: "x" });
      const start = await readWorkspace(instance);
      const ledger = await openLedger(instance, {});
      await ledger.beginTurn();
      await outputOf(sandbox, AGENT_WORK);
      const turn = await ledger.endTurn();
      assert.deepEqual(
        turn.files.map(({ path }) => path),
        CHANGED,
      );
      assert.deepEqual(turn.excluded, ["nested/.git", "node_modules"]);
      await replaceInWorkspace(instance, start);
      await ledger.beginTurn();
      await applyChanges(instance, turn.files);
      assert.deepEqual(await ledger.endTurn(), { ...turn, excluded: [] });
    },
  },
  {
    name: "sandboxes from one snapshot do not share their changes",
    skip: ({ instance }) => (instance.snapshot ? undefined : "the provider has no snapshots"),
    async run(subject) {
      const snapshot = `conformance-${randomUUID()}`;
      await outputOf(subject.sandbox, 'echo home >"$HOME/installed"; echo work >prepared');
      await subject.instance.snapshot?.(snapshot);
      try {
        assert.equal(await subject.provider.snapshots?.has(snapshot), true);
        for (let round = 0; round < 2; round++) {
          const instance = await subject.create({ snapshot });
          const script = 'cat "$HOME/installed" prepared; echo changed >"$HOME/installed"; rm prepared';
          const output = await outputOf(createSandbox(instance, { localRoot: "." }), script).finally(() =>
            instance.destroy(),
          );
          assert.equal(output, "home\nwork\n");
        }
      } finally {
        await subject.provider.snapshots?.remove(snapshot);
      }
      assert.equal(await subject.provider.snapshots?.has(snapshot), false);
    },
  },
];
