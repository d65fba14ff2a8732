// The overview, the list of evals and Compare, on results that could be misread.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { startViewer } from "../../scripts/viewer/browser.js";
import { begin, noEvidence, result, store, suite as marks } from "../results/support.ts";
import { direct, suite } from "../support/suites.ts";
import { emptyProject, hasChromium, inOrder, isInView, openTab, serve, shows, useChromium } from "./support.ts";

const titlesOf = (page, selector) => page.locator(`${selector} title`).allTextContents();

/** One attempt of each eval, each with its own fields. */
function storeEach(root, experimentId, evals, experiment = {}) {
  const writer = begin(root, experimentId, { selectedEvalIds: Object.keys(evals), ...experiment });
  for (const [id, [mark, more]] of Object.entries(evals)) writer.write(result(id, 0, mark, more), noEvidence);
  writer.finish();
}

const costing = (estimatedCostUSD) => ({ estimatedCostUSD });

describe.skipIf(!hasChromium)("the viewer's numbers", () => {
  const open = useChromium();

  test("errors neither rank an experiment first nor make it cheap, and can be searched for", async () => {
    const { dir, root } = emptyProject();
    const error = { code: "unexpected-error", phase: "agent.run", message: "upstream gateway unreachable" };
    storeEach(
      root,
      "steady",
      marks(10, (n) => [n < 9 ? "P" : "F", costing(0.5)]),
    );
    storeEach(
      root,
      "dear",
      marks(10, (n) => (n < 2 ? ["P", costing(1)] : ["E", { error }])),
    );
    const page = await open(await serve(dir));
    await shows(page, "leaves out 8 errors");
    inOrder(await page.innerText(".experiments"), ["steady", "90%", "dear", "100%", "leaves out 8 errors"]);
    expect(await titlesOf(page, ".plot")).toEqual([
      expect.stringMatching(/^dear: .*\$1\.00 per attempt; leaves out 8 errors/),
      expect.stringMatching(/^steady: .*\$0\.50 per attempt$/),
    ]);
    const x = async (selector) => Number(await page.getAttribute(`.plot circle${selector}`, "cx"));
    expect(await x(".partial")).toBeGreaterThan(await x(":not(.partial)"));

    await openTab(page, "Evals");
    for (const [text, found] of [
      [" e1 ", "1 eval, 2 attempts"],
      ["gateway", "8 evals, 8 attempts"],
    ]) {
      await page.fill("input[type=search]", text);
      await shows(page, found);
    }
  });

  test("the plot says which cost is incomplete, and which point is hidden", async () => {
    const { dir, root } = emptyProject();
    storeEach(root, "whole", { a: ["P", costing(1)], b: ["F", costing(1)] });
    storeEach(root, "lapsed", { a: ["P", costing(1)], b: ["A"] });
    const page = await open(await serve(dir));
    await shows(page, "Hidden behind another point: 2.");
    expect(await titlesOf(page, ".plot a:has(.partial)")).toEqual([
      expect.stringMatching(/^lapsed: .*the cost leaves out 1 graded attempt/),
    ]);
  });

  test("a link to a comparison keeps its sides when another experiment comes", async () => {
    const { dir, root } = emptyProject();
    for (const id of ["dear", "other", "steady"]) store(root, id, { a: "P" });
    const page = await open(`${await serve(dir)}#/compare`);
    await page.getByLabel("Candidate").selectOption("steady");
    expect(page.url()).toMatch(/\?baseline=dear&candidate=steady$/);
    store(root, "alpha", { a: "F" });
    await page.waitForSelector("option:text-is('alpha')", { state: "attached" });
    expect(await page.getByLabel("Baseline").inputValue()).toBe("dear");
  });

  test("a link to a cause grows with its attempts", async () => {
    const { dir, root } = emptyProject();
    const writer = begin(root, "x", { selectedEvalIds: ["a", "b"] });
    const fail = (id) => {
      const loc = { file: "evals/rows.eval.ts", line: 4 };
      const assertions = [{ name: `equals("${id}")`, severity: "gate", outcome: "failed", score: 0, loc }];
      writer.write(result(id, 0, "F", { assertions }), noEvidence);
    };
    fail("a");
    const page = await open(await serve(dir));
    await page.click(".causes .count");
    await shows(page, "1 eval, 1 attempt");
    fail("b");
    await shows(page, "2 evals, 2 attempts");
    expect(page.url()).toContain("cause=");
  });

  test("history has every snapshot, and an export says what it left out", async () => {
    const { dir, root, run } = emptyProject();
    for (let n = 0; n < 33; n++) store(root, "x", { a: "P" });
    const page = await open(await serve(dir));
    await page.waitForSelector(".point");
    expect(await page.locator(".point").count()).toBe(33);
    await openTab(page, "Compare");
    await shows(page, "Measures");
    expect(await page.getByLabel("Baseline").locator("option", { hasText: "x at" }).count()).toBe(33);
    await run("view --out site");
    await shows(await open(`file://${dir}/site/index.html#/compare`), "only the last 30 snapshots");
  });

  test("a run of one eval is partial in the history, and results of other settings are out of date", async () => {
    const app = suite(marks(10, (n) => `t.check(${n}, satisfies((n) => n > 0));`));
    for (const command of ["run", "run --force", "run x e/e0 --force"]) await app.run(command, { exit: 1 });
    const page = await open(await serve(app.dir));
    await shows(page, "1 partial run");
    expect(await titlesOf(page, ".point.partial")).toEqual([expect.stringMatching(/: 0% .*partial: 1 of 10 evals/)]);
    expect((await page.getAttribute(".chart .line", "points")).split(" ")).toHaveLength(2);

    app.write({ "experiments/x.ts": direct({ keys: 'model: "another"' }) });
    await app.run("run x e/e1");
    await shows(page, "leaves out 9 out of date");
    await openTab(page, "Evals");
    await page.click("a.mark.gap");
    await shows(page, "not among the current results");
  });

  test.each(["SIGINT", "SIGKILL"])("a run that is going looks so, and after %s it does not", async (signal) => {
    const hang = "await sleep(60_000, undefined, { signal: t.signal });";
    const app = suite({ a: "t.check(1, equals(1));", b: "t.check(1, equals(1));", c: hang, d: hang });
    const page = await open(await serve(app.dir, signal === "SIGINT" ? ["e/a", "e"] : ["--experiment", "x"]));
    await shows(page, "No results yet");
    const { child, done } = app.start("run");
    await shows(page, "A run is going in x: 2 of 4 attempts done", "x running", "leaves out 2 missing");
    child.kill(signal);
    await done;
    await shows(page, "x interrupted");
    expect(await page.innerText("main")).not.toMatch(/going|running/);
  });

  test("a page says how to bring a stopped viewer back, and then loads what it could not", async () => {
    const { dir, root } = emptyProject();
    store(root, "x", { a: "P" });
    const first = await startViewer(dir);
    onTestFinished(first.stop);
    const { port } = new URL(first.url);
    const page = await open(first.url, {}, /ERR_CONNECTION|ERR_EMPTY/);
    await shows(page, "Why attempts fail");
    first.stop();
    await shows(page, `niceeval view --port ${port}`);
    await openTab(page, "Evals");
    await shows(page, "the viewer did not answer");
    await serve(dir, ["--port", port]);
    await shows(page, "1 eval, 1 attempt", "Live");
  });

  test("Back returns to the same row, and a long tag leaves the marks in view at 390 px", async () => {
    const { dir, root } = emptyProject();
    store(
      root,
      "x",
      marks(90, () => "P"),
      { each: { tags: ["t".repeat(62)] } },
    );
    const page = await open(`${await serve(dir)}#/evals`, { viewport: { width: 390, height: 800 } });
    await page.locator("a.mark").first().waitFor();
    expect(await isInView(page, "a.mark")).toBe(true);
    const mark = page.locator("a.mark").nth(80);
    const place = () => page.evaluate("[scrollY, document.querySelector('.scrolls')?.scrollTop]");
    await mark.evaluate((element) => element.scrollIntoView({ block: "center" }));
    const before = await place();
    expect(before[1]).toBeGreaterThan(2000);
    await mark.click();
    await shows(page, "Details");
    await page.goBack();
    await vi.waitFor(async () => expect(await place()).toEqual(before), 10_000);
  });

  test("metrics are columns, distributions, a filter, an order and paired differences", async () => {
    const { dir, root, run } = emptyProject();
    const scored = (score, steps) => ({
      assertions: [{ name: "tone", named: true, severity: "soft", outcome: "passed", score }],
      metrics: [{ name: "steps", value: steps, better: "lower" }],
    });
    storeEach(
      root,
      "old",
      marks(10, (n) => ["P", scored(n / 10, 10)]),
    );
    storeEach(
      root,
      "new",
      marks(10, (n) => ["P", scored(n / 10, 10 + n)]),
    );
    const page = await open(await serve(dir));
    await page.waitForSelector(".histogram");
    inOrder(await page.innerText(".metrics"), [
      "steps",
      "10 to 19",
      "tone",
      "new",
      "14.5",
      "0.45",
      "old",
      "10",
      "0.45",
    ]);
    expect(await titlesOf(page, ".metrics tr:has-text('old') td:nth-child(2)")).toEqual(["10 to 10.8: 10 attempts"]);

    await page.getByLabel("Evals of new by steps").click();
    await page.getByLabel("At least").fill("17");
    await page.keyboard.press("Enter");
    await shows(page, "3 evals, 3 attempts");
    inOrder(await page.innerText(".grid"), ["e9", "19", "e8", "18", "e7", "17"]);

    await page.goto(page.url().replace(/#.*/, "#/compare?baseline=old&candidate=new"));
    await page.getByLabel("Outcome of").selectOption("steps");
    const [, difference] = (await run("compare old new --metric steps", { exit: 1 })).stdout.split("\n");
    await shows(page, "Worse", difference.trim(), "steps moved in 9 of 10 evals");
    inOrder(await page.locator(".measures").last().innerText(), ["e9", "+9", "e8", "+8"]);
  });

  test("splits by folder, tag and metadata, and marks the unbeaten of a matrix", async () => {
    const { dir, root } = emptyProject();
    const cells = [
      ["small", "short", "PFF", 1],
      ["small", "long", "PFF", 2],
      ["large", "short", "PPP", 3],
      ["large", "long", "PPF", 4],
    ];
    for (const [size, prompt, verdicts, cost] of cells) {
      const about = (n, level) => [
        verdicts[n],
        { ...costing(cost), tags: n === 0 ? ["smoke"] : [], metadata: { level } },
      ];
      const evals = { "qa/a": about(0, "easy"), "qa/b": about(1, "hard"), "code/c": about(2, "hard") };
      storeEach(root, `${size}/${prompt}`, evals, { labels: { size, prompt } });
    }
    const page = await open(await serve(dir));
    await shows(page, "Matrix of size × prompt", "By folder", "2 evals");
    expect(await page.locator(".unbeaten a").allInnerTexts()).toEqual(["large/short", "small/short"]);
    const ratesOf = (key) => page.locator(`.groups tr:has(th:has-text("${key}")) b`).allInnerTexts();
    expect(await ratesOf("qa")).toEqual(["100%", "100%", "50%", "50%"]);
    await page.getByLabel("Split by").selectOption("metadata.level");
    await expect.poll(() => ratesOf("hard")).toEqual(["100%", "50%", "0%", "0%"]);
    await page.getByLabel("Show").selectOption("cost");
    await expect.poll(() => ratesOf("hard")).toEqual(["$3.00", "$4.00", "$2.00", "$1.00"]);
    await page.getByLabel("Split by").selectOption("tag");
    await page.click(".groups a:text('smoke')");
    await shows(page, "1 eval, 4 attempts");
  });

  test("shows tests, side services' logs and refused requests, as `show` does", async () => {
    const { dir, root, run } = emptyProject();
    const each = {
      tests: [
        { name: "subtracts", status: "passed", goal: "keep" },
        { name: "adds", status: "failed", goal: "fix", message: "expected 3 to be 4" },
        { name: "divides", status: "missing", goal: "keep" },
      ],
      refusedRequests: [{ host: "packages.test", port: 443, count: 3 }],
      serviceLogs: [{ service: "db", state: "exited with code 1", log: `${"starting\n".repeat(50)}out of disk` }],
    };
    const [{ locator }] = store(root, "x", { a: "F" }, { each }).stored;
    const parts = [
      "1 failed, 1 missing, 1 passed",
      "adds",
      "to be fixed",
      "expected 3 to be 4",
      "divides",
      "not reported",
      "subtracts",
      "packages.test:443",
      "3 requests",
      "db",
      "exited with code 1",
      "out of disk",
    ];
    const page = await open(await serve(dir, [locator]));
    await shows(page, "subtracts");
    inOrder(await page.innerText("main"), parts);
    inOrder((await run(["show", locator])).stdout, parts);
  });
});
