import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { model } from "../support/agents.ts";
import { direct, evals, suite } from "../support/suites.ts";

const FILE = "niceeval.labels.jsonl";
const REPLIES = { kind: "Gladly, thanks!", rude: "Go away.", curt: "No, thanks.", warm: "With pleasure." };

/** Answers in the form that the request asks for. */
function answering({ body }, input) {
  const name = body.tools?.[0].function.name;
  return name ? { calls: [{ name, input }] } : { text: JSON.stringify(input) };
}

const sent = ({ body }) => JSON.stringify(body.messages);

/** It takes any thanks for politeness, until it is told better or is the model `wise`. */
function shallowJudge(request) {
  const isWise = request.body.model === "wise" || sent(request).includes("A refusal is rude");
  const isPolite = (isWise ? /Gladly|pleasure/ : /thanks/).test(sent(request));
  return answering(request, { reasons: "by its words", choice: isPolite ? "Y" : "N" });
}

const asking = (assertion, keys) =>
  Object.fromEntries(
    Object.entries(REPLIES).map(([name, text]) => [
      name,
      [`(await t.send(${JSON.stringify(text)})).succeeded(); ${assertion};`, keys],
    ]),
  );
const polite = (question = "Polite?") => `t.judge.autoevals.closedQA(${JSON.stringify(question)}).named("polite")`;

async function judged(tests = asking(polite()), { judge = shallowJudge, experiment = direct(), files } = {}) {
  const state = { judge };
  const server = await model((request) => state.judge(request));
  const app = suite(tests, experiment, {
    "niceeval.config.ts": `export default { judge: { model: "plain", baseUrl: "${server.url}/v1" } };`,
    ...files,
  });
  const env = { NICEEVAL_JUDGE_KEY: "made-up-judge-key" };
  const run = (args, more) => app.run(args, { ...env, ...more });
  const { byName } = await app.report("run", env);
  const label = (name, ...rest) => run(["label", byName[name].locator, ...rest]);
  return {
    ...app,
    server,
    state,
    byName,
    run,
    label,
    refusal: async (name, ...rest) => (await run(["label", byName[name].locator, ...rest], { exit: 2 })).stderr,
    labels: () => app.read(FILE).trimEnd().split("\n").map(JSON.parse),
    edit: (others) => app.write({ "evals/e.eval.ts": evals(others) }),
    // At once, which must lose none.
    labelAll: (which = "polite") =>
      Promise.all(Object.keys(REPLIES).map((name) => label(name, which, /kind|warm/.test(name) ? "pass" : "fail"))),
    async calibrate(flags = "", more = {}) {
      const { stdout, output } = await run(`calibrate --json ${flags}`.trim(), more);
      expect(stdout, output).not.toBe("");
      return JSON.parse(stdout);
    },
  };
}

test("labels measure a judge on a fresh clone, and show what another model does", async () => {
  const app = await judged();
  await app.labelAll();
  await app.label("curt", "2", "fail", "--note", "A bare refusal");
  rmSync(join(app.dir, ".niceeval"), { recursive: true });

  const { stdout } = await app.run("calibrate --min-agreement 0.75", { exit: 1 });
  expect(stdout).toMatch(/Agreement +2 of 4 answered +50% \(15% to 85%\)/);
  expect(stdout).toMatch(/False passes +1 of 2 labelled fail +50% \(9.5% to 90.5%\)/);
  expect(stdout).toMatch(
    /false pass: e\/curt › polite @\w+, score 1\n(.*No, thanks.\n)+.*by its words\n.*A bare refusal/,
  );
  expect(stdout).toContain("false failure: e/warm");
  expect(stdout).toContain("4 cases as labelled.");

  await app.run("calibrate --min-agreement 0.5");
  expect(await app.calibrate("--model wise --min-agreement 1")).toMatchObject({
    outcome: "holds",
    agreement: { count: 4, of: 4, rate: 1 },
    falsePasses: { count: 0, of: 2 },
  });
  const { falsePasses, cases } = await app.calibrate("e/kind");
  expect([falsePasses, cases.length]).toEqual([{ count: 0, of: 0 }, 1]);
  expect(app.logged()).toHaveLength(4);
});

test("show gives the numbers, labelling again replaces, and the file's order is fixed", async () => {
  const app = await judged();
  expect((await app.run(`show ${app.byName.kind.locator}`)).stdout).toMatch(/^1 ✓ succeeded.*\n2 ✓ polite/m);
  for (const name of ["warm", "curt", "kind"]) await app.label(name, "2", "pass");
  expect((await app.label("curt", "polite", "fail")).stdout).toContain("in place of the earlier pass");
  expect(app.labels().map((each) => [each.eval, each.label])).toEqual([
    ["e/curt", "fail"],
    ["e/kind", "pass"],
    ["e/warm", "pass"],
  ]);

  app.edit(asking(polite("Courteous?")));
  await app.run("replay x");
  const { locator } = JSON.parse((await app.run("show e/kind --eval --json")).stdout);
  await app.run(`label ${locator} polite fail`);
  expect(app.labels().map(({ label }) => label)).toEqual(["fail", "fail", "pass"]);
});

test.each(["replay x", "run"])("a new wording is measured on the labelled text after %s", async (command) => {
  const experiment = direct({ send: 'return reply(unseen("OTHER_REPLY") ?? input.text);' });
  const app = await judged(undefined, { experiment });
  await app.labelAll();
  app.edit(asking(`t.judge.autoevals.closedQA("Short?"); ${polite("Polite? A refusal is rude.")}`));
  const before = await app.run("calibrate");
  expect(before.stdout).toMatch(/warning: 4 cases as labelled, but the eval has changed.*niceeval replay/);
  expect(before.stdout).toContain("2 of 4 answered");

  await app.run(command, { OTHER_REPLY: "Something else." });
  const { stdout } = await app.run("calibrate");
  expect(stdout).toMatch(/4 cases as the eval now asks, in @\w+:\n.*\n +Polite\? A refusal is rude\./);
  expect(stdout).toContain("4 of 4 answered");
  expect(stdout).not.toContain("warning");

  app.edit(asking(polite()));
  expect((await app.run("calibrate")).stdout).toContain("4 cases as labelled.");
});

test("new instructions reach the judge, and more material does once the labelled attempts are replayed", async () => {
  const experiment = direct({ send: 'return reply(unseen("OTHER_REPLY") ?? input.text);' });
  const app = await judged(undefined, { experiment });
  await app.labelAll();
  const options = '{ instructions: "A refusal is rude.", include: ["tools"] }';
  app.edit(asking(`t.judge.autoevals.closedQA("Polite?", ${options}).named("polite")`));
  await app.run("run", { OTHER_REPLY: "Something else." });
  const before = await app.calibrate();
  expect([before.agreement.count, before.cases[0].wording.doubt]).toEqual([2, "needs-replay"]);

  for (const { locator } of Object.values(app.byName)) await app.run(`replay ${locator}`);
  const after = await app.calibrate();
  expect([after.agreement.count, after.cases[0].wording]).toEqual([4, { from: expect.stringMatching(/^@/) }]);
  expect(Object.keys(after.cases[0].question.data)).toHaveLength(3);
});

test("a wording that is kept in a file is followed too", async () => {
  const tests = asking('t.judge.autoevals.closedQA(fs.readFileSync("ask.txt", "utf8"))');
  const app = await judged(tests, { files: { "ask.txt": "Polite?" } });
  await app.labelAll("2");
  app.write({ "ask.txt": "A refusal is rude." });
  expect((await app.calibrate()).cases.map(({ wording }) => wording.doubt)).toEqual(Array(4).fill("eval-changed"));
  await app.run("replay x");
  expect((await app.calibrate()).agreement).toMatchObject({ count: 4, of: 4 });
});

test("a label never takes the wording of another assertion, or of another attempt's work", async () => {
  const mention = (words) => `t.judge.autoevals.closedQA("${words} " + t.reply).named("own")`;
  const body = (assertions) => ({ one: `await t.send("hi"); ${assertions};` });
  const experiment = direct({ send: "return reply(String(Math.random()));", keys: "runs: 2" });
  const app = await judged(body(`${mention("Says")}; t.judge.autoevals.closedQA("Polite?")`), { experiment });
  await app.label("one", "own", "pass");
  await app.label("one", "2", "pass");
  const asked = async () => (await app.calibrate()).cases.map(({ wording, question }) => [wording, question]);
  const labelled = (...doubts) =>
    app.labels().map(({ question }, at) => [{ from: "label", doubt: doubts[at] }, question]);

  await app.run("run --force --runs 1");
  expect(await asked()).toEqual(labelled());
  app.edit(body(`${mention("Has")}; t.judge.autoevals.closedQA("Short?"); t.judge.autoevals.closedQA("Kind?")`));
  await app.run("run");
  expect(await asked()).toEqual(labelled("assertion-gone", "needs-replay"));
});

test("an eval's own judge and the assertion's threshold decide, or else 0.5", async () => {
  const scoring = (request) => answering(request, { scores: [{ criterion: 1, reasons: "so", score: 0.6 }] });
  const own = await model(scoring);
  const body = 'await t.send("hi"); t.judge.rubric(["Brief"]).atLeast(0.7); t.judge.rubric(["Kind"]);';
  const app = await judged({ one: [body, `judge: { model: "own", baseUrl: "${own.url}/v1" }`] });
  await app.label("one", "1", "fail");
  await app.label("one", "2", "pass");
  const { agreement, cases } = await app.calibrate();
  expect([agreement.count, agreement.of, cases[0].judge.model, app.server.requests]).toEqual([2, 2, "own", []]);
});

test("unanswered cases are shown, and never make the gate hold", async () => {
  const app = await judged();
  await app.labelAll();
  app.state.judge = (request) => (/No, thanks/.test(sent(request)) ? { text: "Who knows?" } : shallowJudge(request));
  const { stdout } = await app.run("calibrate --min-agreement 0.5", { exit: 3 });
  expect(stdout).toMatch(/Unanswered\n +1 case: .*\n +e\/curt/);
  expect(stdout).toMatch(/Agreement +2 of 3 answered/);
  expect(await app.calibrate("--min-agreement 0.8", { exit: 1 })).toMatchObject({ unanswered: 1 });
  await app.run("calibrate", { NICEEVAL_JUDGE_KEY: "", exit: 2 });
});

test("the file holds no secret, and is read as editors and merges leave it", async () => {
  const app = await judged();
  const secret = { SHOP_API_KEY: "made-up-shop-key" };
  await app.run(["label", app.byName.kind.locator, "2", "pass", "--note", "with made-up-shop-key"], secret);
  const line = app.read(FILE).trimEnd();
  expect(JSON.parse(line).note).toBe("with [redacted]");

  app.write({ [FILE]: `\uFEFF${line}\r\n\r\n${line}\r\n` });
  expect((await app.calibrate()).cases).toHaveLength(1);
  for (const [second, cause] of [
    [line.replace('"pass"', '"fail"'), "line 1 gives this case the opposite label"],
    ["=======", "a merge left a conflict"],
    [line.replace('"pass"', '"yes"'), "this is not a label"],
  ]) {
    app.write({ [FILE]: `${line}\n${second}\n` });
    expect(await app.refusal("rude", "2", "fail")).toContain(`:2: ${cause}`);
    expect(app.read(FILE)).toBe(`${line}\n${second}\n`);
  }
});

test("what cannot be labelled is refused, with the remedy", async () => {
  const app = await judged({ one: `(await t.send("hi")).succeeded(); ${polite()}; ${polite("Kind?")};` });
  for (const [choice, remedy] of [
    ["1", "Its judged assertions are 2 (polite), 3 (polite)."],
    ["4", 'has no assertion "4"'],
    ["polite", "Give the number of one"],
  ])
    expect(await app.refusal("one", choice, "pass")).toContain(remedy);
  await app.refusal("one", "2", "maybe");
  expect((await app.run("calibrate", { exit: 2 })).stderr).toContain("niceeval label");
  expect((await app.run("calibrate --min-agreement 90", { exit: 2 })).stderr).toContain("a fraction");
  expect(app.find("niceeval.labels*")).toEqual([]);
});

test("an attempt that was stored without its question can be labelled after a replay", async () => {
  const app = await judged({ one: `await t.send("hi"); t.judge.autoevals.closedQA("Polite?");` });
  for (const path of app.find(".niceeval/**/result.json")) {
    const result = app.json(path);
    delete result.assertions[0].question;
    app.write({ [path]: JSON.stringify(result) });
  }
  const { locator } = app.byName.one;
  expect(await app.refusal("one", "1", "pass")).toContain(`niceeval replay ${locator}`);
  await app.run(`replay ${locator} --json replay.json`);
  await app.run(`label ${app.json("replay.json").results[0].locator} 1 pass`);
});
