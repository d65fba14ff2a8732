import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { chromiumPath, launchChromium, startViewer } from "../../scripts/viewer/browser.js";
import { project } from "../support/project.ts";

if (!chromiumPath && process.env.NICEEVAL_TEST_SERVICES === "required")
  throw new Error("Chromium is required, but missing");

export const hasChromium = chromiumPath !== undefined;

export function emptyProject() {
  const made = project();
  return { ...made, root: join(made.dir, ".niceeval") };
}

/** The address of a viewer that stops when the test ends. */
export async function serve(dir, args = [], env = {}) {
  const { url, stop } = await startViewer(dir, args, env);
  onTestFinished(stop);
  return url;
}

/** Call it in a `describe`. A page that it opens fails its test by any console error, dialog or foreign request. */
export function useChromium() {
  let browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser?.close());
  return async (url, options = {}) => {
    const page = await browser.newPage(options);
    const faults = [];
    const home = new URL(".", url).href;
    page.setDefaultTimeout(30_000);
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
    page.on("request", (request) => request.url().startsWith(home) || faults.push(`fetched ${request.url()}`));
    onTestFinished(async () => {
      const seen = [...faults];
      await page.context().close();
      expect(seen).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

/** Waits until the page shows each text. */
export async function shows(page, ...texts) {
  for (const text of texts)
    await expect.poll(() => page.innerText("body"), { timeout: 30_000, interval: 25 }).toContain(text);
}

export const openTab = (page, name) => page.locator(".tabs a", { hasText: name }).first().click();

export async function seriousViolations(page) {
  await page.evaluate(readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8"));
  const { violations } = await page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })");
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  return serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
}
