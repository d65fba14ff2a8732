import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { writeExampleResults } from "../../scripts/viewer/example-results.js";
import { begin, noEvidence, result, sample, says, store, suite } from "../results/support.ts";
import { emptyProject, hasChromium, openTab, seriousViolations, serve, shows, useChromium } from "./support.ts";

describe.skipIf(!hasChromium)("the viewer in Chromium", () => {
  const open = useChromium();
  let example;
  beforeAll(async () => {
    example = mkdtempSync(join(tmpdir(), "niceeval-test-"));
    await writeExampleResults(join(example, ".niceeval"), 2);
  });
  afterAll(() => rmSync(example, { recursive: true }));

  async function visitEveryView(page, look = async () => {}) {
    const step = async (action, ...texts) => {
      await action;
      await shows(page, ...texts);
      await look();
    };
    await step(page.waitForSelector(".point"), "large/with-skills", "Why attempts fail", "★ unbeaten", "8 evals");
    await step(page.click(".cause"), "Why it failed", "expected 4 to be undefined", "niceeval show @1", "2.4.0");
    await step(openTab(page, "Source"), "export default defineEval", "Add a test for it.");
    await step(
      openTab(page, "Conversation").then(() => page.click(".call.tool summary")),
      "interface Page<T>",
    );
    await step(openTab(page, "Changes"), "Turn s1/t2", "(page - 1) * size");
    await step(openTab(page, "Timeline"), "sandbox.create", "tool Bash", "$ npm test (exit 1)");
    await step(openTab(page, "Evals"), "24 evals, 432 attempts");
    await step(page.click("a.mark.errored"), "Why it errored", "phase: ", "blame: ");
    await step(openTab(page, "Compare"), "The pass rate moved by");
    await step(page.click(".measures a"), "Why it failed", "5 of 5 passed");
  }

  test("leads from a real run's overview to the cause of a failure in two clicks", async () => {
    const { dir, write, run } = emptyProject();
    write({
      "experiments/bot.ts": `import { defineAgent } from "niceeval/adapter";
        const events = [{ type: "message", role: "assistant", text: "five" }];
        export default { agent: defineAgent({ name: "bot", send: async () => ({ status: "completed", events }) }) };`,
      "evals/sum.eval.ts": `import { defineEval } from "niceeval";
        import { equals } from "niceeval/expect";
        export default ["two", "four"].map((sum) => defineEval({ async test(t) {
          t.check((await t.send("Add them")).message, equals(sum));
        } }));`,
    });
    await run("run", { exit: 1 });
    const page = await open(await serve(dir), { permissions: ["clipboard-read", "clipboard-write"] });
    await shows(page, "at evals/sum.eval.ts:4", "in 2 evals");
    await page.click(".experiments a:text-is('2')");
    await page.click("a.mark.failed");
    expect(await page.innerText(".reason")).toMatch(/Expected\s+"two"\s+Received\s+"five"[^]*equals\(sum\)/);

    await page.click("text=Copy fix prompt");
    const locator = page.url().split("/").at(-1);
    expect(await page.evaluate("navigator.clipboard.readText()")).toContain(`niceeval show ${locator} --eval`);
    await shows(await open(await serve(dir, [locator])), "Why it failed", locator);
  });

  test.each([
    ["light", 1280],
    ["dark", 390],
  ])("has no serious accessibility fault and no overflow, in %s at %d px", async (colorScheme, width) => {
    const page = await open(await serve(example), { colorScheme, viewport: { width, height: 800 } });
    await visitEveryView(page, async () => {
      expect(await seriousViolations(page)).toEqual([]);
      expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(width);
    });
  });

  test("exports a site that works from file:// under a sub-path", async () => {
    const { dir, run } = emptyProject();
    await run(["view", "--run", example, "--out", "some/sub path"]);
    const page = await open(pathToFileURL(join(dir, "some/sub path/index.html")).href);
    await visitEveryView(page);
    await openTab(page, "Overview");
    await page.click("a[aria-label^=History]");
    await page.click(".measures a");
    await shows(page, "Mar 2, 2026", "Why it failed");
  });

  test("keeps each filter in the URL, and works by keyboard", async () => {
    const { dir, root } = emptyProject();
    store(root, "a/x", { flip: "PF", down: "EA", fine: "PP" }, { labels: { tier: "cheap" } });
    store(root, "b/y", { tagged: "FF" }, { each: { tags: ["slow"] } });
    const page = await open(`${await serve(dir)}#/?group=label:tier`);
    await shows(page, "tier: cheap", "tier: (unset)", "3 attempts");
    await openTab(page, "Evals");
    const filters = [
      ["Verdict", "failed", "2 evals, 3 attempts"],
      ["Blame", "agent", "1 eval, 1 attempt"],
      ["Tag", "slow", "1 eval, 2 attempts"],
      ["Flaky", "yes", "1 eval, 2 attempts"],
      ["Experiment", "a/x", "3 evals, 6 attempts"],
    ];
    for (const [label, value, count] of filters) {
      await page.getByLabel(label, { exact: true }).selectOption(value);
      expect(page.url()).toContain(`?${label.toLowerCase()}=${value}`);
      await page.reload();
      await shows(page, count);
      await page.click("text=Clear filters");
      await shows(page, "4 evals, 8 attempts");
    }
    await page.keyboard.type("/FLI");
    await shows(page, "1 eval, 2 attempts");
    expect(page.url()).toMatch(/\?q=FLI$/);
    for (let presses = 0; presses < 20 && !(await page.locator("a.mark.failed:focus").count()); presses++)
      await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await shows(page, "Why it failed");
  });

  test("compares as the CLI does", async () => {
    const { dir, root, run } = emptyProject();
    store(
      root,
      "old",
      suite(30, () => "PPP"),
    );
    store(
      root,
      "new",
      suite(30, (n) => (n < 12 ? "FFP" : "PPP")),
    );
    store(root, "hasty", { e0: "P.." }, { earlyExit: true });
    const [, difference, finding] = (await run("compare old new", { exit: 1 })).stdout.split("\n");
    const page = await open(`${await serve(dir)}#/compare?baseline=old&candidate=new`);
    await shows(page, "Worse", difference.trim(), finding.trim(), "12 evals moved");
    await page.getByLabel("Candidate").selectOption("hasty");
    await shows(page, "early exit cut hasty short");
  });

  test("says how to make results, then shows attempts as they are stored", async () => {
    const { dir, root } = emptyProject();
    const page = await open(`${await serve(dir)}#/evals`);
    await shows(page, "No results yet", "niceeval run");
    await page.evaluate("window.neverReloaded = true");
    const writer = begin(root, "x", { selectedEvalIds: ["first", "second"] });
    writer.write(result("first", 0, "P"), noEvidence);
    await shows(page, "1 eval, 1 attempt");
    writer.write(result("second", 0, "F"), noEvidence);
    await shows(page, "2 evals, 2 attempts", "equals(2)");
    expect(await page.evaluate("window.neverReloaded")).toBe(true);
  });

  test("shows markup as text, and fetches nothing that an agent names", async () => {
    const { dir, root } = emptyProject();
    const url = await serve(dir);
    const markup = (place) => `<img src=x onerror=alert(1) id=${place}></script>`;
    const events = [
      says(`${markup("message")}\n\n![a](${url}a.png) [b](javascript:alert(1)) <script>alert(1)</script> \x1b[31m`),
      says(">".repeat(15_000)),
      { type: "action.called", callId: "1", name: markup("tool"), input: {} },
    ];
    const diff = [
      { window: "s1/t1", changes: { [`${markup("file")}.html`]: { status: "added", after: markup("diff") } } },
    ];
    begin(root, markup("experiment")).write(result(markup("eval"), 0, "F"), { ...noEvidence, events, diff });
    const page = await open(url);
    const staysText = async (...places) => {
      await shows(page, ...places.map(markup));
      expect(await page.locator("main :is(img, script, iframe, a:not([href^='#']))").count()).toBe(0);
    };
    await staysText("experiment");
    await page.click(".experiments tbody a");
    await staysText("eval");
    await page.click("a.mark");
    await openTab(page, "Conversation");
    await staysText("message", "tool");
    await shows(page, "\\x1b[31m");
    await page.click("text=Show as Markdown");
    await shows(page, "[image: a");
    await staysText("message");
    await openTab(page, "Changes");
    await staysText("file", "diff");
  });

  test("opens the results of niceeval 0.6", async () => {
    const page = await open(await serve(emptyProject().dir, ["--run", sample]));
    await page.click(".cause");
    await shows(page, "Why it ");
    for (const name of ["Source", "Conversation", "Changes", "Timeline"]) {
      await openTab(page, name);
      await page.waitForSelector(`.tabs a[aria-current=true]:has-text("${name}")`);
      await page.waitForSelector(".loading", { state: "detached" });
      expect(await page.locator(".notice").allInnerTexts()).toEqual([]);
    }
  });

  test("names what is damaged, and shows the rest", async () => {
    const { dir, root } = emptyProject();
    const snapshot = store(root, "x", { cut: "P", garbled: "F" });
    writeFileSync(join(snapshot.dir, "cut/a0/result.json"), '{"id":');
    writeFileSync(join(snapshot.dir, "garbled/a0/events.json"), "[{");
    const url = await serve(dir);
    const page = await open(url);
    await shows(page, "cut/a0/result.json (it is cut short", "1 missing");
    await page.click(".cause");
    await shows(page, "garbled/a0/events.json", "Why it failed");
    await page.goto(`${url}#/attempt/${snapshot.stored[0].locator}`);
    await shows(page, "Cannot show this: no attempt");
  });

  test("pages a large grid, and keeps only what is in view of 100,000 events and a long diff", async () => {
    const { dir, root } = emptyProject();
    store(
      root,
      "wide",
      suite(250, () => "P"),
    );
    const events = Array.from({ length: 100_000 }, (_, n) => says(`step ${n}.`));
    const after = Array.from({ length: 50_000 }, (_, n) => `const line${n} = ${n};`).join("\n");
    const changes = { "a.ts": { status: "added", after }, "z.ts": { status: "added", after: "theEnd()" } };
    const { locator } = begin(root, "x").write(result("long", 0, "P"), {
      ...noEvidence,
      events,
      diff: [{ window: "s1/t1", changes }],
    });
    const url = await serve(dir);
    const page = await open(`${url}#/evals?page=3`);
    await shows(page, "Page 3 of 3");
    expect(await page.locator("tbody tr").count()).toBe(51);

    await page.goto(`${url}#/attempt/${locator}?tab=conversation`);
    await shows(page, "step 0.", "100000 entries");
    await page.locator(".virtual").evaluate((list) => list.scrollTo(0, list.scrollHeight));
    await shows(page, "step 99999.");
    expect(await page.locator(".entry").count()).toBeLessThan(100);
    await page.fill("input", "step 77777.");
    await shows(page, "1 of 100000 entries", "step 77777.");

    await openTab(page, "Changes");
    await page.click(".files a:has-text('z.ts')");
    await shows(page, "theEnd()");
    expect(await page.locator(".code-line").count()).toBeLessThan(100);
  });
});
