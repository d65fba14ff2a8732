import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { chromiumPath, firefoxPath, launchChromium, startViewer } from "../../scripts/viewer/browser.js";
import { cli, expectExit, project } from "../support/project.ts";

if (!(chromiumPath && firefoxPath) && process.env.NICEEVAL_TEST_SERVICES === "required")
  throw new Error("Chromium and Firefox are required: run .ci/browser.sh");

export const hasChromium = chromiumPath !== undefined;
export const hasFirefox = firefoxPath !== undefined;

export function emptyProject() {
  const made = project();
  return { ...made, root: join(made.dir, ".niceeval") };
}

/** A project that all tests of a file or a `describe` share. */
export function lastingProject(files) {
  let dir;
  beforeAll(() => {
    dir = realpathSync(mkdtempSync(join(tmpdir(), "niceeval-test-")));
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(dir, path)), { recursive: true });
      writeFileSync(join(dir, path), content);
    }
  });
  afterAll(() => rmSync(dir, { recursive: true, force: true }));
  return {
    json: (path) => JSON.parse(readFileSync(join(dir, path), "utf8")),
    view: () => startViewer(dir),
    async run(args, { exit = 0, ...env } = {}) {
      const options = { cwd: dir, env: { PATH: process.env.PATH, ...env } };
      const outcome = await new Promise((resolve) =>
        execFile(process.execPath, [cli, ...args.split(" ")], options, (error, stdout, stderr) =>
          resolve({ code: error ? error.code : 0, stdout, output: stdout + stderr }),
        ),
      );
      expectExit(outcome, exit, args);
      return outcome;
    },
  };
}

export function judgeEnv({ url }) {
  return { NICEEVAL_JUDGE_MODEL: "scripted", NICEEVAL_JUDGE_KEY: "made-up-judge-key", NICEEVAL_JUDGE_BASE: url };
}

/** A request with any headers, also those that `fetch` would not send. */
export function ask(url, path, options = {}, body) {
  return new Promise((resolve, reject) => {
    const onResponse = async (reply) =>
      resolve({ status: reply.statusCode, headers: reply.headers, body: await readText(reply) });
    request(url, { path, ...options }, onResponse)
      .on("error", reject)
      .end(body);
  });
}

/** The address of a viewer that stops when the test ends. */
export async function serve(dir, args = [], env = {}) {
  const { url, stop } = await startViewer(dir, args, env);
  onTestFinished(stop);
  return url;
}

/** Call it in a `describe`. A page fails its test by any dialog, foreign request or console error that is not `expected`. */
export function useChromium() {
  let browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser?.close());
  return async (url, options = {}, expected) => {
    const page = await browser.newPage(options);
    const faults = [];
    const home = new URL(".", url).href;
    page.setDefaultTimeout(30_000);
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
    page.on("request", (request) => request.url().startsWith(home) || faults.push(`fetched ${request.url()}`));
    onTestFinished(async () => {
      const seen = faults.filter((fault) => !expected?.test(fault));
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

export function inOrder(text, parts) {
  expect(text).toMatch(new RegExp(parts.map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("[^]*")));
}

/** Whether the first such element can be seen: within the window, and neither scrolled away nor covered. */
export function isInView(page, selector) {
  return page
    .locator(selector)
    .first()
    .evaluate((element) => {
      const { x, y, width, height } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(x + width / 2, y + Math.min(height, 16) / 2));
    });
}

export const openTab = (page, name) => page.locator(".tabs a", { hasText: name }).first().click();

export async function seriousViolations(page) {
  await page.evaluate(readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8"));
  const { violations } = await page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })");
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  return serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
}
