import { chmodSync, cpSync, mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { carried } from "../../src/results/snapshot-writer.ts";
import { openStore } from "../../src/results/store.ts";
import { begin, noEvidence, result, sample, says, store } from "../results/support.ts";
import { ask, emptyProject, serve } from "./support.ts";

async function documentAt(url, name) {
  const { body } = await ask(url, `/data/${name}.js`);
  return JSON.parse(JSON.parse(body.slice(body.indexOf("=") + 1, -2)));
}

function unredacted({ dir }) {
  const file = join(dir, "snapshot.json");
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8")), publish: undefined }));
}

test("answers only its own host and page, under a strict policy", async () => {
  const url = await serve(emptyProject().dir);
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);
  const { status, headers } = await ask(url, "/");
  expect(status).toBe(200);
  expect(headers["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);
  expect(headers["cross-origin-resource-policy"]).toBe("same-origin");
  for (const host of ["other.test", "127.0.0.1.other.test", "localhost.other.test:80"])
    expect((await ask(url, "/", { headers: { host } })).status).toBe(403);
  expect((await ask(url, "/data/overview.js", { headers: { "sec-fetch-site": "cross-site" } })).status).toBe(403);
  expect((await ask(url, "/", { method: "POST" })).status).toBe(405);
  for (const path of ["/niceeval.config.ts", "/../niceeval.config.ts", "/data/../../app.js", "/%2e%2e/%"])
    expect((await ask(url, path)).status).toBe(404);
});

test("follows no link out of the results", async () => {
  const { dir, root } = emptyProject();
  const writer = begin(root);
  const marked = { description: "OUTSIDE" };
  writer.write(result("moved", 0, "P", marked), noEvidence);
  const { locator } = writer.write(result("kept", 0, "P"), { ...noEvidence, events: [says("OUTSIDE")] });
  const other = store(root, "OUTSIDE", { a: "P" });
  [
    join(writer.dir, "moved/a0/result.json"),
    join(writer.dir, "kept/a0/events.json"),
    join(other.dir, "snapshot.json"),
  ].forEach((file, n) => {
    renameSync(file, join(dir, `outside-${n}`));
    symlinkSync(join(dir, `outside-${n}`), file);
  });
  const url = await serve(dir);
  const [grid, attempt] = [await documentAt(url, "grid"), await documentAt(url, `attempts/${locator}`)];
  expect(JSON.stringify([grid, attempt])).not.toContain("OUTSIDE");
  expect(attempt.value.notices).toEqual([expect.stringContaining("leads out of the results folder")]);
  expect((await documentAt(url, "overview")).value.warnings).toHaveLength(2);
});

test("gives the numbers of `show`, for what the arguments select", async () => {
  const { dir, root, run } = emptyProject();
  const old = store(root, "x", { "qa/a": "FF" });
  store(root, "x", { "qa/a": "PF", "qa/b": "PE", other: "AA" });
  store(root, "y", { "qa/a": "P" });
  const [{ id: _id, agent: _agent, flaky, ...numbers }] = JSON.parse(
    (await run("show qa --experiment x --json")).stdout,
  ).experiments;
  const { experiments } = (await documentAt(await serve(dir, ["qa", "--experiment", "x"]), "overview")).value;
  expect(experiments.map((each) => each.numbers)).toEqual([{ ...numbers, flaky: [], flakyCount: flaky.length }]);
  const past = await documentAt(await serve(dir, [join(old.dir, "snapshot.json")]), "overview");
  expect(past.value.experiments).toMatchObject([{ numbers: { attempts: 2, failed: 2 } }]);
});

test("reads errors that differ only in an id as one cause", async () => {
  const { dir, root } = emptyProject();
  const writer = begin(root);
  ["box 3f9a died", "box 77c1 died", "HTTP 401", "HTTP 503"].forEach((message, n) =>
    writer.write(result(`e${n}`, 0, "E", { error: { code: "broke", phase: "agent.run", message } }), noEvidence),
  );
  const { causes } = (await documentAt(await serve(dir), "overview")).value;
  expect(causes.map(({ attempts }) => attempts)).toEqual([2, 1, 1]);
});

test("serves and exports no secret, even from results that hold one", async () => {
  const { dir, root, run, find, read } = emptyProject();
  const secret = "made-up-first-line\nmade-up-second-line";
  const env = { SOME_API_KEY: secret };
  const writer = begin(root);
  const assertions = [
    { name: "check", severity: "gate", outcome: "failed", score: 0, received: "x".repeat(170) + secret },
  ];
  const { locator } = writer.write(result("leak", 0, "F", { assertions }), {
    ...noEvidence,
    events: [says(secret), { type: "action.called", callId: "1", name: "sh", input: { [secret]: secret } }],
    sources: [{ path: "a.ts", content: secret }],
    diff: [{ window: "s1/t1", changes: { ".env": { status: "added", after: secret } } }],
  });
  expect(readFileSync(join(writer.dir, "leak/a0/events.json"), "utf8")).toContain("made-up");
  await run("view --out site", env);
  const url = await serve(dir, [], env);
  const files = find("site/data/**");
  expect(files).toContain(`site/data/changes/${locator}.js`);
  for (const file of files)
    expect(read(file) + (await ask(url, file.slice("site".length))).body).not.toContain("made-up");
});

test("exports unredacted results only when told to, reused ones too", async () => {
  const { root, run, exists } = emptyProject();
  cpSync(sample, root, { recursive: true });
  expect((await run("view --out site", { exit: 2 })).stderr).toContain("--allow-sensitive-artifacts");
  expect(exists("site")).toBe(false);
  await run("view --out site --allow-sensitive-artifacts");

  unredacted(store(root, "x", { a: "P" }));
  const [original] = openStore(root, () => {}).current("x").attempts;
  const reusing = begin(root, "x");
  reusing.place(carried(original));
  await run(["view", reusing.dir, "--out", "site"], { exit: 2 });
});

test("replaces an earlier export, and nothing else", async () => {
  const { root, run, write, find, read } = emptyProject();
  store(root, "x", { a: "P", b: "P" });
  await run("view --out site");
  expect((await run("view a --out site")).stdout).toBe("Wrote 1 attempt to site/index.html\n");
  expect(find("site/data/attempts/*")).toHaveLength(1);
  write({ "mine/data/rows.csv": "1" });
  expect((await run("view --out mine", { exit: 2 })).stderr).toContain("mine/data exists, and is not from an export");
  expect(read("mine/data/rows.csv")).toBe("1");
});

test("refuses what it cannot do, with the remedy", async () => {
  const { dir, root, run } = emptyProject();
  expect((await run("view --out site", { exit: 2 })).stderr).toContain("Make some with `niceeval run`");
  store(root, "x", { refund: "P" });
  const { port } = new URL(await serve(dir));
  const refusals = {
    [`--port ${port}`]: "it is in use",
    "--port 70000": "0 to 65535",
    refnud: "Nearest: refund",
    "@1aaaaaaa": "no attempt",
  };
  for (const [args, said] of Object.entries(refusals))
    expect((await run(`view ${args}`, { exit: 2 })).stderr).toContain(said);
});

test("names an attempt's stored files, as `show` does, which also gives a whole-number score", async () => {
  const { dir, root, run } = emptyProject();
  const assertions = [{ name: "reward", severity: "soft", outcome: "passed", score: 7 }];
  const snapshot = store(root, "x", { a: "P" }, { each: { assertions } });
  mkdirSync(join(snapshot.dir, "a/a0/files"));
  const [{ locator }] = snapshot.stored;
  const { files } = (await documentAt(await serve(dir), `attempts/${locator}`)).value;
  expect(join(dir, files)).toBe(join(snapshot.dir, "a/a0/files"));
  const { stdout } = await run(["show", locator]);
  expect(stdout).toContain(files);
  expect(stdout).toContain("reward (soft, score 7)");
});

test.skipIf(process.platform !== "linux")("--open hands the address to the system's opener", async () => {
  const { dir, write, start, exists, read } = emptyProject();
  write({ "bin/xdg-open": '#!/bin/sh\necho "$1" >opened' });
  chmodSync(join(dir, "bin/xdg-open"), 0o755);
  const { seen } = start("view --open", { PATH: join(dir, "bin") });
  await expect.poll(() => exists("opened") && read("opened"), { timeout: 30_000 }).toMatch(/^http:.*\n$/);
  await expect.poll(() => seen.stdout).toContain(read("opened"));
});
