// Usage: node scripts/viewer/screenshots.js [folder], after a build.
// Draws docs/viewer.png from made-up example data. With a folder, draws every view there, in both themes, wide and narrow.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launchChromium, startViewer } from "./browser.js";
import { writeExampleResults } from "./example-results.js";

const LOOKS = {
  light: { colorScheme: "light", viewport: { width: 1280, height: 860 } },
  dark: { colorScheme: "dark", viewport: { width: 1280, height: 860 } },
  "light-narrow": { colorScheme: "light", viewport: { width: 390, height: 860 } },
  "dark-narrow": { colorScheme: "dark", viewport: { width: 390, height: 860 } },
};

const DOCS_LOOK = { colorScheme: "light", viewport: { width: 1280, height: 1598 } };

async function drawEveryView(page, url, draw) {
  const follow = async (selector, name) => {
    await page.locator(selector).first().click();
    await draw(name);
  };
  await page.goto(url);
  await draw("overview");
  await follow(".cause", "summary");
  for (const tab of ["Source", "Conversation", "Changes", "Timeline"])
    await follow(`.tabs a:has-text("${tab}")`, tab.toLowerCase());
  await follow("nav a:text('Evals')", "evals");
  await follow("a.mark.errored", "error");
  await follow("nav a:text('Compare')", "compare");
  await follow(".measures a", "side-by-side");
  await follow("nav a:text('Review')", "review");
}

async function settle(page) {
  await page.waitForSelector(".card");
  await page.mouse.move(0, 0);
  await page.waitForTimeout(200);
  await page.waitForFunction(() => !document.querySelector(".loading, .experiments tbody td:empty"));
}

const [folder] = process.argv.slice(2);
const project = mkdtempSync(join(tmpdir(), "niceeval-screenshots-"));
await writeExampleResults(join(project, ".niceeval"));
const browser = await launchChromium();
const viewer = await startViewer(project);
try {
  for (const [look, options] of Object.entries(folder ? LOOKS : { docs: DOCS_LOOK })) {
    const page = await browser.newPage({ ...options, timezoneId: "UTC" });
    const draw = async (path) => {
      await settle(page);
      await page.screenshot({ path, fullPage: folder !== undefined && page.url() === viewer.url });
    };
    if (folder) await drawEveryView(page, viewer.url, (name) => draw(join(folder, `${name}-${look}.png`)));
    else await page.goto(viewer.url).then(() => draw(join(import.meta.dirname, "../../docs/viewer.png")));
  }
} finally {
  viewer.stop();
  await browser.close();
  rmSync(project, { recursive: true });
}
