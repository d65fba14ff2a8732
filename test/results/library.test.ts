import { cpSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import * as library from "../../src/entries/results.ts";
import { scratch } from "../support/project.ts";
import { suite } from "../support/suites.ts";
import { begin, noEvidence, result, sample, says, store } from "./support.ts";

const { copySnapshots, createResultsWriter, dedupeAttempts, openResults, resolveLocator } = library;
const attemptsOf = ({ experiments }) =>
  experiments.flatMap(({ snapshots }) => snapshots.flatMap(({ attempts }) => attempts));

test("results of niceeval 0.6 open whole, with the evidence of reused attempts", async () => {
  const results = await openResults(sample);
  expect(results.experiments.map(({ id }) => id)).toEqual(["prompt/new", "prompt/old", "skill/with", "skill/without"]);
  expect(attemptsOf(results)).toHaveLength(41);
  for (const attempt of attemptsOf(results)) {
    const evidence = await Promise.all([attempt.events(), attempt.o11y(), attempt.diff(), attempt.sources()]);
    expect(evidence).not.toContain(null);
    expect(evidence[3][0].content).toContain("defineEval");
    expect(await attempt.trace()).toBeNull();
  }
  expect([results.skipped, results.warnings]).toEqual([[], []]);
  expect(dedupeAttempts(attemptsOf(results)).attempts).toHaveLength(26);
  expect((await resolveLocator(results, "@1l7tbq95").diff()).get("add.js")).toContain("a * b");
  expect(() => resolveLocator(results, "1l7tbq95")).toThrow(library.MalformedLocatorError);
  expect(() => resolveLocator(results, "@1aaaaaaa")).toThrow(library.LocatorNotFoundError);
});

test("a selection warns of what it lacks", async () => {
  const selection = (await openResults(sample)).latest({ experiments: "prompt" });
  expect(selection.warnings.map(({ experimentId, kind }) => `${experimentId} ${kind}`)).toEqual([
    "prompt/new partial-coverage",
    "prompt/old stale-snapshot",
  ]);
  expect(selection.filter(({ experimentId }) => experimentId === "prompt/old").warnings).toHaveLength(1);
  expect((await openResults(join(selection.snapshots[0].dir, "snapshot.json"))).experiments[0].snapshots).toHaveLength(
    1,
  );
  expect((await openResults(join(sample, "missing"))).experiments).toEqual([]);
});

test("damage and other versions are named, and the rest opens", async () => {
  const root = scratch();
  cpSync(sample, root, { recursive: true });
  const find = (pattern) => globSync(pattern, { cwd: root, absolute: true })[0];
  truncateSync(find("prompt_old/*/qa/refund/a0/result.json"), 50);
  truncateSync(find("skill_with/*/snapshot.json"), 50);
  const future = { format: "niceeval.results", schemaVersion: 15, producer: { name: "niceeval", version: "0.13.0" } };
  writeFileSync(find("skill_without/*/snapshot.json"), JSON.stringify(future));
  const results = await openResults(root);
  expect(attemptsOf(results)).toHaveLength(38);
  expect(results.skipped.map(({ reason }) => reason).sort()).toEqual(["incompatible-version", "malformed"]);
  expect(results.warnings.join("\n")).toMatch(
    /niceeval 0\.13\.0 wrote it in schema version 15[^]*qa\/refund\/a0\/result\.json/,
  );
  expect(results.latest().warnings).toContainEqual(
    expect.objectContaining({ experimentId: "prompt/old", kind: "unfinished-snapshot" }),
  );
});

test("a replay is no further sample", async () => {
  const root = scratch();
  const originals = store(root, "x", { a: "FF" }, { each: { startedAt: "2026-01-01T00:00:00.000Z" } }).stored;
  const writer = begin(root);
  for (const { attempt, locator } of originals) {
    writer.write(
      result("a", attempt, "PE"[attempt], { replayOf: locator, startedAt: "2026-01-02T00:00:00.000Z" }),
      noEvidence,
    );
  }
  const { attempts } = dedupeAttempts(attemptsOf(await openResults(root)));
  expect(attempts.map((attempt) => attempt.result.verdict)).toEqual(["passed", "failed"]);
});

test("what the writer stores can be read back", async () => {
  const root = scratch();
  const writer = createResultsWriter(root, { producer: { name: "importer" } });
  const snapshot = await writer.snapshot({ experimentId: "x", agent: "bot", startedAt: "2026-01-01T00:00:00.000Z" });
  await snapshot.writeAttempt(result("a", 0, "P"), { sources: [{ path: "a.ts", content: "\ufeffone\r\ntwo" }] });
  await writer.writeAttemptFor({ ...result("b", 0, "F"), experimentId: "y", agent: "other", events: [says("hi")] });
  await writer.finish({ name: "Imported" });
  await expect(writer.finish()).rejects.toThrow(/has finished/);
  const [a, b] = attemptsOf(await openResults(root));
  expect(await a.sources()).toEqual([{ path: "a.ts", content: "one\ntwo" }]);
  expect([await b.events(), b.result.agent, b.result.events]).toEqual([[says("hi")], "other", undefined]);
  expect(b.snapshot).toMatchObject({
    name: "Imported",
    producer: { name: "importer" },
    completedAt: expect.any(String),
  });
});

test("a copy stands on its own, redacted, with its locators", async () => {
  const [dest, selection] = [scratch(), (await openResults(sample)).latest()];
  await expect(copySnapshots(selection, dest, {})).rejects.toThrow(/redact/);
  await expect(
    copySnapshots(selection, dest, { redact: (text) => (text === "Done." ? expect.fail("stop") : text) }),
  ).rejects.toThrow("stop");
  expect(readdirSync(dest)).toEqual([]);
  await copySnapshots(selection, dest, { redact: (text) => text.replace(/30 days|passed/g, "***") });
  await expect(copySnapshots(selection, dest, { redact: false })).rejects.toThrow(/not empty/);
  for (const file of globSync("**", { cwd: dest, absolute: true }))
    expect(readFileSync(file, "utf8")).not.toMatch(/30 days|artifactBase/);
  const copied = resolveLocator(await openResults(dest), "@1nfhx5d2");
  expect([copied.result.verdict, await copied.diff(), (await copied.events()).at(-1).text]).toEqual([
    "passed",
    null,
    expect.stringContaining("***"),
  ]);
  expect(copied.snapshot).toMatchObject({
    publish: { redaction: "applied" },
    knownEvalIds: expect.arrayContaining(["qa/sum/0000"]),
  });
});

test("a locator index finds attempts, and refuses a collision", () => {
  const at = (attempt) => ({
    identity: { experimentId: "x", snapshotStartedAt: "t", evalId: "a", attempt },
    handle: attempt,
  });
  const index = library.buildLocatorIndex([at(0), at(1), at(1)]);
  expect(library.resolveAttemptLocator(index, library.encodeAttemptLocator(at(1).identity))).toMatchObject({
    kind: "found",
    handle: 1,
  });
  expect(["@1aaaaaaa", "x"].map((text) => library.resolveAttemptLocator(index, text).kind)).toEqual([
    "not-found",
    "malformed",
  ]);
  expect(() => library.buildLocatorIndex([at(0), at(1)], () => "@1aaaaaaa")).toThrow(library.LocatorCollisionError);
});

test.each([
  ["2020-01-01T00:00:00.000Z", 1],
  ["2999-01-01T00:00:00.000Z", 0],
])("results that are written with the start time %s take their place by it", async (startedAt, passed) => {
  const app = suite({ one: "t.check(1, equals(1));" });
  await app.run("run");
  const writer = createResultsWriter(join(app.dir, ".niceeval"), { producer: { name: "importer" } });
  const snapshot = await writer.snapshot({ experimentId: "x", agent: "old", startedAt });
  await snapshot.writeAttempt({ id: "e/one", attempt: 0, verdict: "failed", durationMs: 1, assertions: [] });
  await writer.finish();
  expect(JSON.parse((await app.run("show --json")).stdout).experiments[0].passed).toBe(passed);
});

test("an attempt's evidence has its source, with each assertion and send on its line", async () => {
  const attempt = resolveLocator(await openResults(sample), "@10t8ohng");
  const { evalSource, diff, trace, events } = await library.loadAttemptEvidence(attempt);
  expect([diff.get("NOTES.md"), trace, events[0].role]).toEqual(["Fixed add().\n", null, "user"]);
  const { lines, unmapped, sourcePath } = evalSource;
  expect([sourcePath, unmapped]).toEqual(["evals/code/fix-add.eval.ts", []]);
  expect(lines[8]).toMatchObject({
    line: 9,
    text: expect.stringContaining("fileChanged"),
    assertions: [{ outcome: "passed" }],
  });
  expect(lines.filter(({ text }) => text.includes("t.send(")).flatMap(({ sends }) => sends)).toMatchObject([
    { label: "s1/t1", durationMs: 2385 },
    { label: "s1/t2", durationMs: 930 },
  ]);
  const { assertions } = attempt.result;
  expect(library.buildAnnotatedEvalSource({ path: "other.ts", content: "" }, assertions).unmapped).toEqual(assertions);
});

test("snapshots of another format version are grouped by what wrote them", () => {
  const of = (dir, schemaVersion) => ({ dir, reason: "incompatible-version", schemaVersion });
  const malformed = { dir: "d", reason: "malformed" };
  expect(library.groupIncompatibleVersionSkips([of("a", 7), of("b", 9), malformed, of("c", 7)])).toEqual({
    groups: [
      { schemaVersion: 7, dirs: ["a", "c"] },
      { schemaVersion: 9, dirs: ["b"] },
    ],
    rest: [malformed],
  });
});
