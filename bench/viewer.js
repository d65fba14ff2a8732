// Reading a large store: `show`, `compare` and the viewer, which needs Chromium.
import { cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createResultsWriter } from "../dist/results.js";
import { launchChromium, startViewer } from "../scripts/viewer/browser.js";
import { alternate, folderWith, heading, median, niceeval, REPEATS, row, times } from "./support/measure.js";
import { echoProject } from "./support/projects.js";

const SCROLL_FRAMES = 120;

async function writeSnapshot(project, experimentId, startedAt, attempts) {
  const writer = createResultsWriter(join(project, ".niceeval"), { producer: { name: "bench" } });
  const snapshot = await writer.snapshot({ experimentId, agent: "echo", startedAt });
  for (const [id, evidence] of attempts)
    await snapshot.writeAttempt({ id, attempt: 0, verdict: "passed", durationMs: 1, assertions: [] }, evidence);
  await writer.finish();
}

async function withOldSnapshots(project, count) {
  const copy = folderWith({});
  cpSync(join(project, ".niceeval"), join(copy, ".niceeval"), { recursive: true });
  const attempts = Array.from({ length: 10 }, (_, n) => [`f0/000${n}`]);
  for (let n = 0; n < count; n++) await writeSnapshot(copy, "echo", new Date(n * 60_000).toISOString(), attempts);
  await niceeval(copy, "show");
  return copy;
}

async function withHugeAttempt() {
  const project = folderWith({});
  const events = Array.from({ length: 100_000 }, (_, n) =>
    n % 3 === 0
      ? { type: "message", role: "assistant", text: `Step **${n}**: run \`npm test\` again.` }
      : n % 3 === 1
        ? { type: "action.called", callId: `c${n}`, name: "Bash", input: { command: `npm test -- ${n}` } }
        : { type: "action.result", callId: `c${n - 1}`, status: "completed", output: "1 passed\n".repeat(5) },
  );
  const after = Array.from({ length: 100_000 }, (_, n) => `export const value${n} = compute("row", ${n} + 1);`).join(
    "\n",
  );
  const diff = [{ window: "s1/t1", changes: { "table.ts": { status: "added", after } } }];
  await writeSnapshot(project, "huge", new Date().toISOString(), [["huge", { events, diff }]]);
  return project;
}

async function timed(work) {
  const start = performance.now();
  await work();
  return { seconds: (performance.now() - start) / 1000 };
}

/** Each step of `visit` is timed with a new server and a new page. Gives the medians. */
async function inViewer(browser, project, visit) {
  const rounds = [];
  for (let round = 0; round < REPEATS; round++) {
    const page = await browser.newPage();
    let viewer;
    const start = await timed(async () => (viewer = await startViewer(project)));
    try {
      rounds.push({ start: start.seconds, ...(await visit(page, viewer.url)) });
    } finally {
      await page.close();
      viewer.stop();
    }
  }
  return Object.fromEntries(Object.keys(rounds[0]).map((key) => [key, median(rounds.map((each) => each[key]))]));
}

const until = async (page, action, selector) =>
  (await timed(() => action().then(() => page.waitForSelector(selector)))).seconds;

/** The 95th percentile of the time between frames, in milliseconds, at 200 pixels a frame. */
function scroll(page) {
  const frames = async (list, count) => {
    const gaps = [];
    for (let last = performance.now(); gaps.length < count; last += gaps.at(-1)) {
      list.scrollTop += 200;
      await new Promise(requestAnimationFrame);
      gaps.push(performance.now() - last);
    }
    return gaps.sort((a, b) => a - b)[Math.floor(count * 0.95)];
  };
  return page.locator(".virtual").last().evaluate(frames, SCROLL_FRAMES);
}

async function openStore(page, url) {
  const overview = await until(page, () => page.goto(url), ".experiments .rate");
  // The history and the distributions follow, and count too.
  await page.waitForSelector(".histogram");
  await page.waitForFunction(() => !document.querySelector(".loading, .experiments tbody td:empty"));
  const bytes = await page.evaluate(() =>
    performance.getEntries().reduce((sum, { transferSize = 0 }) => sum + transferSize, 0),
  );
  return { overview, bytes, grid: await until(page, () => page.goto(`${url}#/evals`), "a.mark") };
}

async function openHugeAttempt(page, url) {
  await page.goto(`${url}#/evals`);
  const address = url + (await page.getAttribute("a.mark", "href"));
  const events = await until(page, () => page.goto(`${address}?tab=conversation`), ".entry");
  await page.waitForSelector("text=/^\\d+ entries/");
  const eventFrames = await scroll(page);
  const diff = await until(page, () => page.goto(`${address}?tab=changes`), ".code-line");
  return { events, eventFrames, diff, diffFrames: await scroll(page) };
}

const large = echoProject(10_000);
await niceeval(large, "run");
const aged = await withOldSnapshots(large, 1000);
const snapshot = join(large, ".niceeval/echo", readdirSync(join(large, ".niceeval/echo"))[0]);
const commands = await alternate({
  first: () => (rmSync(join(snapshot, ".cache-3.json"), { force: true }), niceeval(large, "show")),
  show: () => niceeval(large, "show"),
  showAged: () => niceeval(aged, "show"),
  compare: () => niceeval(large, "compare echo echo"),
  compareAged: () => niceeval(aged, "compare echo echo"),
});
heading("Reading 10,000 attempts");
row("`show`", commands.show);
row("`show`, the first time after a run", commands.first, times(commands.first, commands.show));
row("`show`, with 1,000 old snapshots", commands.showAged, times(commands.showAged, commands.show));
row("`compare`, 10,000 a side", commands.compare);
row("`compare`, with 1,000 old snapshots", commands.compareAged, times(commands.compareAged, commands.compare));

const browser = await launchChromium();
const many = await inViewer(browser, large, openStore);
const huge = await inViewer(browser, await withHugeAttempt(), openHugeAttempt);
await browser.close();
heading("The viewer");
row("10,000 attempts: `view` prints its address", { seconds: many.start });
row(`then the overview is usable (${Math.round(many.bytes / 1000)} kB)`, { seconds: many.overview });
row("then the grid", { seconds: many.grid });
row(`100,000 events open (95% of frames within ${Math.round(huge.eventFrames)} ms)`, { seconds: huge.events });
row(`A 5 MB diff opens (95% of frames within ${Math.round(huge.diffFrames)} ms)`, { seconds: huge.diff });
