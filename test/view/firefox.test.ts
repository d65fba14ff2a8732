import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { launchFirefox } from "../../scripts/viewer/browser.js";
import { writeExampleResults } from "../../scripts/viewer/example-results.js";
import { emptyProject, hasFirefox, serve } from "./support.ts";

test.skipIf(!hasFirefox)("the main path works in Firefox, served and exported", async () => {
  const { dir, root, read, run } = emptyProject();
  const [browser] = await Promise.all([launchFirefox(), writeExampleResults(root, 1)]);
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  const shows = (text) =>
    expect.poll(() => page.evaluate("document.body.innerText"), { timeout: 30_000, interval: 50 }).toContain(text);
  const follow = async (selector, text) => {
    await (await page.waitForSelector(selector)).click();
    await shows(text);
  };

  await page.goto(await serve(dir));
  await shows("★ unbeaten");
  await follow(".cause", "Why it failed");
  await follow("a[href$='tab=source']", "export default defineEval");
  await follow("a[href$='tab=conversation']", "Add a test for it.");
  await page.type("input[type=search]", "first item");
  await shows("Match 1 of 1");
  await follow("a[href$='tab=changes']", "(page - 1) * size");
  await follow("a[href$='tab=timeline']", "sandbox.create");
  await follow("nav a[href='#/evals']", "24 evals, 432 attempts");
  await follow("nav a[href='#/compare']", "The pass rate moved by");
  await follow("nav a[href='#/review']", "once you have given yours");
  await page.keyboard.press("p");
  await shows("of 1 agree");
  expect(JSON.parse(read("niceeval.labels.jsonl")).label).toBe("pass");

  await run("view bugfix/stale-lock --out site");
  await page.goto(pathToFileURL(join(dir, "site/index.html")).href);
  await shows("Why attempts fail");
  expect(faults).toEqual([]);
});
