// One real run, read in the terminal, as ATIF and in the browser.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startModelServer } from "../../scripts/model-server/server.js";
import { AS_WRITTEN, attemptsProject, simulatedUser } from "./attempts-project.ts";
import { hasChromium, inOrder, isInView, judgeEnv, lastingProject, shows, useChromium } from "./support.ts";

const app = lastingProject(attemptsProject);
let results, viewer;

beforeAll(async () => {
  const model = await startModelServer(simulatedUser);
  await app.run("run --json report.json", { ...judgeEnv(model), exit: 1 }).finally(model.close);
  results = Object.fromEntries(app.json("report.json").results.map((result) => [result.id, result]));
  viewer = await app.view();
});
afterAll(() => viewer?.stop());

const show = async (id, flags = "") => (await app.run(`show ${results[id].locator} ${flags}`.trim())).stdout;

test("assertions pair a result within its own session", () => {
  expect(results["talk/ids"].assertions.map(({ outcome }) => outcome)).toEqual(["passed", "passed"]);
});

describe("the terminal", () => {
  test.concurrent.for([
    [
      "talk/ids",
      "--execution",
      ["Session 1, turn 1", "→ read_alice", "Session 2, turn 2", "← read_bob failed", "← read_alice completed"],
    ],
    ["talk/files", "--execution", ["Read this", "attached: invoice.txt (text/plain, 15 bytes)", "attached: dot.png"]],
    ["talk/data", "--execution", ["data", '"total": "DATA-VALUE"']],
    ["talk/failed", "--execution", ["turn 1 failed", "Something went wrong", "turn 2\n"]],
    ["talk/simulated", "--execution", ["simulated user\n  Refund me", "simulated user: goal met"]],
    ["talk/timeout", "", ["timed out after 1500 ms", "`timeoutMs`", "`--timeout`"]],
    ["check/text", "", ["at line 1, column 5996", 'xwrong"', 'xright"']],
    ["check/list", "", ["at [41].n", "expected 10", "received 19"]],
    ["check/helper", "", ["at lib/must-say.ts", 'called from evals/check.eval.ts:16  mustSay(t, "absent")']],
    ["edit/lines", "--diff", ["the end is [-0-]", "the end is {+7+}", "limit=1[-0-] word", "limit=1{+9+} word"]],
    ["edit/excluded", "--diff", ["Excluded folders changed", "build", "dist"]],
  ])("shows %s %s", async ([id, flags, parts]) => inOrder(await show(id, flags), parts));
});

test("ATIF pairs alike, and names each step's turn", async () => {
  const stepsOf = async (id) => JSON.parse((await app.run(`export --format atif ${results[id].locator}`)).stdout).steps;
  const calls = (await stepsOf("talk/ids")).filter((step) => step.tool_calls);
  expect(calls).toMatchObject([
    { extra: { turn: "s1/t1" }, observation: { results: [{ content: "result for alice", extra: { after_step: 6 } }] } },
    {
      extra: { turn: "s2/t1" },
      observation: { results: [{ content: "failure for bob", extra: { status: "failed" } }] },
    },
  ]);
  expect(await stepsOf("talk/data")).toMatchObject([
    { extra: { turn_status: "completed", data: { total: "DATA-VALUE" } } },
  ]);
});

describe.skipIf(!hasChromium)("the viewer", () => {
  const open = useChromium();
  async function attempt(id, tab, selector = ".card, .notice") {
    const page = await open(`${viewer.url}#/attempt/${results[id].locator}${tab ? `?tab=${tab}` : ""}`);
    await page.waitForSelector(selector);
    return page;
  }
  const conversation = (id) => attempt(id, "conversation", ".entry");

  test.each([
    ["sessions", ["Session 1, turn 1", "one", "Session 2, turn 1", "two", "Session 1, turn 2", "three"]],
    ["data", ["total", "Data", '"total": "DATA-VALUE"']],
    ["failed", ["turn 1 failed", "Something went wrong", "turn 2\n"]],
    [
      "approval",
      ["refund", "result follows", "May I refund?", "User answers", "approve", "Result of refund", "REFUNDED"],
    ],
    ["subagent", ["subagent researcher", "look_up", "Still waiting", "End of subagent researcher", "FINAL-ANSWER"]],
    ["simulated", ["Simulated user", "Refund me", "I have to ask", "ok", "goal met", "It said ok"]],
    ["timeout", ["turn 1 did not finish", "hang"]],
  ])("tells the conversation of %s in its order", async (name, parts) => {
    inOrder(await (await conversation(`talk/${name}`)).innerText(".virtual"), parts);
  });

  test("names each file that was sent, and draws an image", async () => {
    const page = await conversation("talk/files");
    inOrder(await page.innerText(".virtual"), ["Read this", "invoice.txt", "turn 2", "invoice.txt", "dot.png"]);
    await expect.poll(() => page.locator(".attachment img").evaluate((image) => image.naturalWidth)).toBe(1);
  });

  test("gives each session's call its own result", async () => {
    const page = await conversation("talk/ids");
    expect(await page.locator(".call:has(.mark.passed)").allInnerTexts()).toEqual([
      expect.stringMatching(/read_alice\s+result for alice/),
    ]);
    expect(await page.locator(".call:has(.mark.failed)").allInnerTexts()).toEqual([
      expect.stringMatching(/read_bob\s+failure for bob/),
    ]);
  });

  test("moves to a match far down, and on to the next", async () => {
    const page = await conversation("talk/long");
    await page.fill("input", "needle");
    await expect.poll(() => isInView(page, ".call mark"), { timeout: 10_000 }).toBe(true);
    await page.keyboard.press("Enter");
    await shows(page, "Match 2 of 2");
    await expect.poll(() => isInView(page, ".entry mark"), { timeout: 10_000 }).toBe(true);
  });

  test.each(["", "conversation"])("shows the agent's text as written, in tab '%s'", async (tab) => {
    const page = await attempt("talk/verbatim", tab);
    await shows(page, AS_WRITTEN);
    await page.click("text=Show as Markdown");
    await page.waitForSelector(".markdown strong");
  });

  test("opens the source at the line that was clicked", async () => {
    const page = await attempt("far");
    await page.click(".reason a:text('far.eval.ts:160')");
    await expect.poll(() => isInView(page, ".source-line:has-text('equals(160)') .number")).toBe(true);
  });

  test("marks the call of a helper that failed, and not the one that passed", async () => {
    const page = await attempt("check/helper");
    await page.click(".reason a:text('evals/check.eval.ts:16')");
    await page.waitForSelector(`.source-line:has-text('mustSay(t, "absent")') .note.failed`);
    expect(await page.locator(`.source-line:has-text('mustSay(t, "ok")') .note`).getAttribute("class")).toBe(
      "note passed",
    );
  });

  test.each([
    ["check/text", "at line 1, column 5996", ["wrong", "right"]],
    ["check/list", "at [41].n", ["0", "9"]],
  ])("marks where %s differs", async (id, place, marks) => {
    const page = await attempt(id);
    await shows(page, place);
    expect(await page.locator(".reason mark").allInnerTexts()).toEqual(marks);
  });

  test("says what to do after a timeout", async () => {
    expect(await (await attempt("talk/timeout")).innerText(".reason")).toMatch(/timeoutMs.*--timeout/);
  });

  test.each([
    ["talk/throws", false],
    ["talk/early", false],
    ["check/helper", true],
  ])("offers a replay of %s: %s", async (id, isOffered) => {
    expect((await (await attempt(id)).innerText("main")).includes("niceeval replay")).toBe(isOffered);
  });

  test("marks the character that changed in a long line, in view", async () => {
    const page = await attempt("edit/lines", "changes", ".code-line mark");
    expect(await page.locator(".code-line mark").allInnerTexts()).toEqual(["0", "7", "0", "9"]);
    expect(await isInView(page, ".added mark")).toBe(true);
  });

  test("names the excluded folders that changed", async () => {
    expect(await (await attempt("edit/excluded", "changes")).innerText(".notice")).toMatch(/Excluded.*build.*dist/);
  });
});
