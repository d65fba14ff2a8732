import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { store } from "../results/support.ts";
import { model } from "../support/agents.ts";
import { direct, suite } from "../support/suites.ts";
import {
  ask,
  emptyProject,
  hasChromium,
  judgeEnv,
  openTab,
  seriousViolations,
  serve,
  shows,
  useChromium,
} from "./support.ts";

const FILE = "niceeval.labels.jsonl";
const choose = (choice) => ({ calls: [{ name: "select_choice", input: { reasons: "by its words", choice } }] });
const judged = (text) => `await t.send("${text}"); t.judge.autoevals.closedQA("Polite?").gate();`;

test("only the viewer's own page can save a label, and an export cannot", async () => {
  const { dir, root, run, exists, find, read } = emptyProject();
  const question = { instructions: "Polite?", data: { output: "Hello" }, choices: { Y: 1, N: 0 } };
  const assertions = [{ name: "polite", severity: "gate", outcome: "passed", score: 1, question }];
  const [{ locator }] = store(root, "x", { a: "P" }, { each: { assertions } }).stored;
  const url = await serve(dir);
  const own = { origin: new URL(url).origin, "content-type": "application/json" };
  const label = { id: `${locator}:1`, label: "fail" };
  const post = (headers, body = label) => ask(url, "/labels", { method: "POST", headers }, JSON.stringify(body));
  const foreign = [
    { "content-type": "application/json" },
    { ...own, origin: "null" },
    { ...own, origin: "http://other.test" },
    { ...own, origin: "http://127.0.0.1:1" },
    { ...own, origin: "http://other.test", host: "other.test" },
    { ...own, "content-type": "text/plain" },
  ];
  for (const headers of foreign) expect((await post(headers)).status).toBe(403);
  const preflight = await ask(url, "/labels", { method: "OPTIONS", headers: { origin: "http://other.test" } });
  expect([preflight.status, preflight.headers["access-control-allow-origin"]]).toEqual([405, undefined]);
  for (const wrong of [{ label: "maybe" }, { id: `${locator}:2` }, { id: "../x:1" }, { note: "n".repeat(70_000) }])
    expect((await post(own, { ...label, ...wrong })).status).toBe(400);
  expect(exists(FILE)).toBe(false);
  expect((await post(own)).status).toBe(200);
  expect(exists(FILE)).toBe(true);

  await run("view --out site");
  expect(find("site/data/{review,labels}.js")).toEqual([]);
  expect(read("site/index.html")).toMatch(/default-src 'none'(?!.*connect-src)/);
});

describe.skipIf(!hasChromium)("judged attempts in the viewer", () => {
  const open = useChromium();

  test("labels them by keyboard, into the file that `niceeval label` writes", async () => {
    const judge = await model(({ body }) => choose(JSON.stringify(body.messages).includes("thanks") ? "Y" : "N"));
    const app = suite({ a: judged("Gladly, thanks!"), b: judged("No, thanks."), c: judged("Go away.") });
    const { byName } = await app.report("run", { ...judgeEnv(judge), exit: 1 });
    const page = await open(await serve(app.dir));
    await openTab(page, "Review");
    await shows(page, "Case 1 of 3", "Gladly, thanks!");
    expect(await page.innerText("main")).not.toContain("by its words");
    await page.keyboard.press("p");
    await shows(page, "1 of 1 agree", "Case 2 of 3");
    await page.keyboard.type("nCurt, if proper\nf");
    await shows(page, "1 of 2 agree", "Case 3 of 3");
    await page.keyboard.press("f");
    await shows(page, "2 of 3 agree", "1 of 2 labelled fail");
    await page.keyboard.press("d");
    await shows(page, "Case 2 of 3", "pass. by its words");
    expect(await seriousViolations(page)).toEqual([]);

    const written = app.read(FILE);
    rmSync(join(app.dir, FILE));
    await app.run(`label ${byName.c.locator} 1 fail`);
    await app.run(["label", byName.b.locator, "1", "fail", "--note", "Curt, if proper"]);
    await page.reload();
    await shows(page, "1 of 2 agree", "Case 2 of 3");
    await app.run(`label ${byName.a.locator} 1 pass`);
    expect(app.read(FILE)).toBe(written);

    await app.run("view --out site");
    const exported = await open(`file://${app.dir}/site/index.html#/review`);
    await shows(exported, "There is no such view");
    expect(await exported.innerText("nav")).not.toContain("Review");
  });

  test("an attempt waits while its judge stalls, and shows the answer while the run goes on", async () => {
    const answers = {};
    const stalls = ({ body }) =>
      new Promise((resolve) => (answers[/first|second/.exec(body.messages[1].content)[0]] = resolve));
    const judge = await model(stalls);
    const app = suite({ a: judged("first"), b: judged("second") }, direct());
    const { child, done } = app.start("run", judgeEnv(judge));
    const page = await open(await serve(app.dir));
    await shows(page, "0 of 2 attempts done, and 2 waiting for a judge", "No attempt failed or errored");
    await openTab(page, "Evals");
    await page.getByLabel("waits for its judge").first().click();
    await shows(page, "waits for its judge. It has no verdict yet");
    await expect.poll(() => answers.first).toBeDefined();
    answers.first(choose("Y"));
    await shows(page, "Passed", "1 of 2 attempts done, and 1 waiting");

    child.kill("SIGKILL");
    await done;
    await openTab(page, "Overview");
    await shows(page, "interrupted", "leaves out 1 error");
    await page.click(".cause");
    await shows(page, "Why it errored", "only the judge is asked");
  });
});
