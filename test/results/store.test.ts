import fs, { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { registerSecret } from "../../src/core/redact.ts";
import { encodeAttemptLocator } from "../../src/results/locator.ts";
import { carried, reopenSnapshot } from "../../src/results/snapshot-writer.ts";
import { openStore } from "../../src/results/store.ts";
import { scratch } from "../support/project.ts";
import { seeded } from "../support/random.ts";
import { begin, noEvidence, oneTurn, result, says, store, version } from "./support.ts";

const quiet = (message) => expect.fail(`unexpected warning: ${message}`);
const current = (root, warn = quiet) => openStore(root, warn).current("x").attempts;
const verdicts = (root) => current(root).map(({ result: { id, attempt, verdict } }) => `${id}${attempt} ${verdict}`);
const filesIn = (root, pattern = "**") => globSync(pattern, { cwd: root, dot: true, absolute: true });

function roundTrip(evidence) {
  const root = scratch();
  begin(root).write(result("a", 0, "P"), evidence);
  return { root, attempt: current(root)[0] };
}

function spyOnFs(name) {
  const spy = vi.spyOn(fs, name);
  syncBuiltinESMExports();
  onTestFinished(() => {
    spy.mockRestore();
    syncBuiltinESMExports();
  });
  return spy;
}

test("the locator's test vector holds", () => {
  const identity = {
    experimentId: "skill/without",
    snapshotStartedAt: "2026-12-25T17:19:50.845Z",
    evalId: "code/fix-add",
    attempt: 0,
  };
  expect(encodeAttemptLocator(identity)).toBe("@1l7tbq95");
});

describe("writing", () => {
  test("turns come back with their bytes, modes and links, and each content is stored once", async () => {
    const binary = version([0, 255, 1], 0o755);
    const files = [
      { path: "bin\udcff", after: binary },
      { path: "copy", after: binary },
      { path: "l", before: version("t", 0o777, "link") },
    ];
    const more = {
      changes: { workspaceHash: "h", files, excluded: ["dist"] },
      setupChanges: [{ path: "s", after: version("set") }],
    };
    const evidence = oneTurn([says("hi")], more);
    const { root, attempt } = roundTrip(evidence);
    expect(await attempt.turns()).toEqual(evidence.turns);
    expect(Object.keys((await attempt.diff()).files)).toEqual(["bin\udcff", "copy", "l"]);
    expect(filesIn(root, "**/blobs/*")).toHaveLength(3);
    writeFileSync(filesIn(root, `**/blobs/${binary.sha256}`)[0], "other");
    expect((await attempt.turns())[0].loss).toEqual(["cut"]);
  });

  test("any JSON comes back as it was", async () => {
    const random = seeded(7);
    const text = () =>
      random.list(0, 4, () => random.pick(["a", "\0", "\ud800", "😀", '"', "\n", "__proto__", "toJSON"])).join("");
    const value = (depth) =>
      random.pick([
        text,
        () => random.pick([null, true, 0, -1.5, 1e300]),
        () => random.list(0, depth, () => value(depth - 1)),
        () => Object.fromEntries(random.list(0, depth, () => [text(), value(depth - 1)])),
      ])();
    const events = random.list(200, 200, () => ({
      type: "action.called",
      callId: text(),
      name: text(),
      input: value(4),
    }));
    const evidence = oneTurn(events, { data: value(5) });
    expect(JSON.stringify(await roundTrip(evidence).attempt.turns())).toBe(JSON.stringify(evidence.turns));
  });

  test("long text is cut in events.json, and whole in the turn's record", async () => {
    const { attempt } = roundTrip(oneTurn([says(`a${"é".repeat(200_000)}`)]));
    const [, event] = await attempt.events();
    expect(event.text).toMatch(/é\n\[niceeval\] truncated 400001 → 262143 bytes$/);
    expect(event.truncated).toEqual([{ path: "text", originalBytes: 400_001 }]);
    const [turn] = await attempt.turns();
    expect([turn.events[0].text.length, turn.loss]).toEqual([200_001, undefined]);
  });

  test("what JSON cannot hold is stored as near as may be, and marked", async () => {
    const data = {
      big: 10n,
      set: new Set([1]),
      date: new Date(0),
      deep: Array(50_000)
        .fill()
        .reduce((inner) => [inner], []),
    };
    data.self = data;
    const [turn] = await roundTrip(oneTurn([], { data })).attempt.turns();
    expect(turn).toMatchObject({
      loss: ["cut"],
      data: { big: "10", set: [1], date: "1970-01-01T00:00:00.000Z", self: "[circular]" },
    });
  });

  test("no stored byte holds a secret, not even half of one where text is cut", async () => {
    const key = "sk-test-0123456789abcdef";
    registerSecret(key);
    const root = scratch();
    const files = [
      { path: key, after: version(`KEY=${key}`) },
      { path: "bin", after: version(`\0${key}`) },
    ];
    const evidence = oneTurn([says("x".repeat(262_130) + key)], {
      data: { [key]: key },
      changes: { workspaceHash: "h", files, excluded: [] },
    });
    const more = {
      sources: [{ path: "a.ts", content: key }],
      agentSetup: { key },
      trace: [{ name: key, startMs: 0, endMs: 1 }],
    };
    const stored = begin(root, "x", { flags: { key } }).write(result("a", 0, "S", { skipReason: key }), {
      ...evidence,
      ...more,
    });
    expect(stored.skipReason).toBe("[redacted]");
    for (const file of filesIn(root)) expect(readFileSync(file, "latin1"), file).not.toContain("sk-test-01");
    expect((await current(root)[0].turns())[0].loss).toEqual(["redacted"]);
  });

  test("odd ids neither collide nor leave their snapshot", () => {
    const root = scratch();
    const ids = [
      "a b",
      "a_b",
      "a?b",
      "A_B",
      "..",
      "../../../up",
      "/abs",
      "x",
      "x/a0",
      "a0",
      "sources",
      "snapshot.json",
      "é".repeat(300),
      "y/".repeat(3000),
    ];
    const { dir } = store(root, "x", Object.fromEntries(ids.map((id) => [id, "P"])));
    expect(current(root).map((attempt) => attempt.result.id)).toEqual(ids.toSorted());
    expect(new Set(filesIn(dir, "**/result.json").map((file) => file.toLowerCase())).size).toBe(ids.length);
    const experiments = ["p/q", "p_q", "..", "sandboxes", "z".repeat(500)];
    for (const id of experiments) store(root, id, { [id]: "P" });
    for (const id of experiments)
      expect(
        openStore(root, quiet)
          .current(id)
          .attempts.map((attempt) => attempt.result.id),
      ).toEqual([id]);
    expect(readdirSync(root)).not.toContain("sandboxes");
  });

  test("a full disk is named, and damages nothing", () => {
    const root = scratch();
    const writer = begin(root);
    writer.write(result("a", 0, "P"), oneTurn([says("first")]));
    const before = filesIn(root).map((file) => readFileSync(file, "utf8"));
    const write = fs.writeFileSync;
    spyOnFs("writeFileSync").mockImplementation((path) => {
      write(path, "{");
      throw Object.assign(new Error("no space"), { code: "ENOSPC" });
    });
    for (const id of ["a", "b"])
      expect(() => writer.write(result(id, 0, "F"), oneTurn([]))).toThrow(/the disk is full/);
    expect(filesIn(root).map((file) => readFileSync(file, "utf8"))).toEqual(before);
  });

  test("another process can replace an attempt and finish the snapshot", () => {
    const root = scratch();
    const writer = reopenSnapshot(root, store(root, "x", { a: "P" }, { finish: false }).dir);
    writer.write(result("a", 0, "E"), noEvidence);
    writer.finish();
    expect(verdicts(root)).toEqual(["a0 errored"]);
    expect(current(root)[0].snapshot.meta.completedAt).toBeDefined();
  });
});

describe("history", () => {
  test("a carried attempt keeps its evidence", async () => {
    const root = scratch();
    begin(root).write(
      result("a", 0, "P"),
      oneTurn([says("hi")], { setupChanges: [{ path: "s", after: version("set") }] }),
    );
    for (let round = 0; round < 2; round++) {
      const copy = carried(current(root)[0]);
      begin(root).place(copy);
    }
    const [turn] = await current(root)[0].turns();
    expect([turn.events, String(turn.setupChanges[0].after.bytes)]).toEqual([[says("hi")], "set"]);
  });

  test("the attempts of old snapshots are not read for the current results", () => {
    const root = scratch();
    for (let index = 0; index < 50; index++) store(root, "x", { a: "P" }, { each: { fingerprint: `f${index}` } });
    const reads = spyOnFs("readFileSync");
    expect(current(root).map(({ result }) => result.fingerprint)).toEqual(["f49"]);
    expect(reads.mock.calls.filter(([path]) => path.endsWith("result.json"))).toHaveLength(1);
  });
});

describe("current results", () => {
  test("an interrupted run hides no finished work, and mixes no inputs within an eval", () => {
    const root = scratch();
    store(root, "x", { a: "PF", b: "PF", c: "PF" });
    const writer = begin(root, "x", { runs: 2 });
    writer.write(result("a", 0, "F"), noEvidence);
    writer.write(result("b", 0, "F", { fingerprint: "f2" }), noEvidence);
    expect(verdicts(root)).toEqual(["a0 failed", "a1 failed", "b0 failed", "c0 passed", "c1 failed"]);
  });

  test("a replay takes its original's place, unless it errored or the original is out of date", () => {
    const root = scratch();
    const replay = (of, mark) =>
      begin(root).write(result("a", of.attempt, mark, { replayOf: of.locator, fingerprint: "f2" }), noEvidence);
    const [first, second] = store(root, "x", { a: "FF" }).stored;
    const again = replay(first, "P");
    const broken = replay(second, "E");
    expect(verdicts(root)).toEqual(["a0 passed", "a1 failed"]);
    expect(openStore(root, quiet).find(broken.locator).result.verdict).toBe("errored");
    replay(again, "S");
    expect(verdicts(root)).toEqual(["a0 skipped", "a1 failed"]);
    store(root, "x", { a: "AA" });
    replay(first, "P");
    expect(verdicts(root)).toEqual(["a0 errored", "a1 errored"]);
  });

  test("evidence is not read from outside the results", async () => {
    const [root, outside] = [scratch(), scratch()];
    writeFileSync(join(outside, "events.json"), JSON.stringify([says("private")]));
    const writer = begin(root);
    writer.place(result("a", 0, "P", { artifactBase: `../${outside.split("/").at(-1)}` }));
    writer.place(result("b", 0, "P"));
    symlinkSync(join(outside, "events.json"), join(writer.dir, "b/a0/events.json"));
    const warn = vi.fn();
    for (const attempt of current(root, warn)) expect(await attempt.events()).toBeUndefined();
    expect(warn).toHaveBeenCalledTimes(2);
  });
});
