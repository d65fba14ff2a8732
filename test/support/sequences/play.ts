import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { expectExit, project, scratch } from "../project.ts";
import { expectedOf, isSameQuestion, lastRunsOf, placeOf, placesOf, withCopied, withJoined } from "./model.ts";
import { attemptOf, filesOf, FIRST_STATE, questionOf, verdictOf } from "./subject.ts";

/** Takes the steps that `stepsOf` describes through the CLI, and after each one sets `show` against the model. */
export async function play(steps) {
  const log = join(scratch(), "calls");
  writeFileSync(log, "");
  let time = 0;
  const shared = { log, now: () => ++time };
  const world = { shared, home: new Folder(shared, FIRST_STATE) };
  for (const [index, step] of steps.entries()) {
    try {
      const [[kind, options]] = Object.entries(step);
      await STEPS[kind](world, options);
      if (index > 0 || kind !== "edit") await world.home.checkShown();
    } catch (error) {
      const taken = steps.slice(0, index + 1).map((each) => `  ${JSON.stringify(each)},\n`);
      error.message += `\nafter these steps:\n${taken.join("")}`;
      throw error;
    }
  }
}

const STEPS = {
  edit: ({ home }, edit) => home.edit(edit),
  run: ({ home }, options) => home.run(options),
  replay: ({ home }, options) => home.replay(options),

  async clean({ home }) {
    await home.command(["clean", "--yes"], [0]);
    home.history = [];
  },

  async elsewhere(world, { results, edit, run, replay }) {
    const { home } = world;
    const copy = results === "own" && world.copy ? world.copy : home.copy(results);
    copy.edit({ ...home.state, ...edit });
    await (run ? copy.run(run) : copy.replay(replay));
    // A replay that found nothing to do leaves nothing new to merge.
    const isWorthMerging = copy.history.length > 0 && !copy.history.at(-1).isShard;
    Object.assign(world, { copy, toMerge: isWorthMerging ? { folders: [copy] } : undefined });
  },

  async shards(world, { results, force, index = 1, first, second }) {
    const { home } = world;
    const folders = [first === "home" ? home : home.copy(results), home.copy(results)];
    const shards = [await folders[0].run({ force, shard: `${index}/2` })];
    if (second === "lost") folders.pop();
    else
      shards.push(
        await folders[1].run({ force, shard: `${3 - index}/2`, budget: second === "stopped" ? 1 : undefined }),
      );
    const done = shards.flatMap(({ attempts }) => attempts.map(placeOf));
    expect(done, "no place is in two shards").toEqual([...new Set(done)]);
    if (second === "whole")
      expect(new Set(done), "the shards cover the run").toEqual(new Set(shards[0].places.map(placeOf)));
    const away = folders.filter((folder) => folder !== home);
    world.toMerge = away.length > 0 ? { folders: away, shards, atHome: first === "home" && shards[0] } : undefined;
  },

  async merge({ home, toMerge }) {
    if (!toMerge) return;
    const { folders, shards, atHome } = toMerge;
    const present = shards?.filter((shard) => shard !== atHome || home.history.includes(shard));
    const isWhole = !present || present.flatMap(({ attempts }) => attempts).length === present[0].places.length;
    await home.command(["merge", ...folders.map(({ files }) => files.dir)], isWhole ? [0] : [0, 3]);
    home.history = present ? withJoined(home.history, present) : withCopied(home.history, folders[0].history);
  },
};

/** A checkout of the project, with the model of its results. */
class Folder {
  files = project();
  history = [];

  constructor(shared, state) {
    this.shared = shared;
    this.edit(state);
  }

  edit(edit) {
    this.state = { ...this.state, ...edit };
    for (const [path, text] of Object.entries(filesOf(this.state))) {
      if (text === null) rmSync(join(this.files.dir, path), { force: true });
      else this.files.write({ [path]: text });
    }
  }

  copy(results) {
    const copy = new Folder(this.shared, this.state);
    if (results !== "copied" || !this.files.exists(".niceeval")) return copy;
    cpSync(join(this.files.dir, ".niceeval"), join(copy.files.dir, ".niceeval"), { recursive: true });
    copy.history = [...this.history];
    return copy;
  }

  /** Adds the agent's `calls` to the outcome. Only `run` may make any. */
  async command(args, codes, { signal, at } = {}) {
    const { log } = this.shared;
    writeFileSync(log, "");
    const lines = () => readFileSync(log, "utf8").split("\n").slice(0, -1);
    const { child, done } = this.files.start(args, { TEST_LOG: log, TONE: String(this.state.variable), HANG_AT: at });
    if (signal) {
      while (child.exitCode === null && lines().length < at) await sleep(10);
      child.kill(signal);
    }
    const outcome = await done;
    expectExit(outcome, codes, args);
    if (args[0] !== "run") expect(lines(), `${args[0]} calls no agent`).toEqual([]);
    return { ...outcome, calls: lines().map((line) => JSON.parse(line)) };
  }

  takeReport() {
    const { results } = this.files.json("report.json");
    rmSync(join(this.files.dir, "report.json"));
    return results;
  }

  async run({ only, force, budget, signal, at, shard }) {
    const places = placesOf(this.history, this.state, only);
    const due = places.filter(({ earlier }) => force || !earlier);
    const isInterrupted = signal !== undefined && at <= due.length;
    const finishes = Math.min(due.length, budget ?? Infinity, isInterrupted ? at - 1 : Infinity);
    const args = [
      "run",
      "x",
      only ?? [],
      "--json=report.json",
      force ? "--force" : [],
      shard ? `--shard=${shard}` : [],
    ];
    if (budget) args.push(`--budget=${budget}`);
    if (budget || signal) args.push("--max-concurrency=1");
    const codes = isInterrupted ? [signal === "SIGINT" ? 130 : null] : budget ? [0, 1, 3] : [0, 1];
    const { calls } = await this.command(args.flat(), codes, isInterrupted ? { signal, at } : {});

    const paid = isInterrupted ? calls.slice(0, -1) : calls;
    const reusable = places.filter((place) => !due.includes(place)).map(({ earlier }) => earlier);
    // A killed run leaves no report, but it takes its places in a known order.
    const attempts =
      isInterrupted && signal === "SIGKILL"
        ? [...reusable, ...paid.map((call, index) => ({ ...due[index], ...call, earlier: undefined }))]
        : this.takeReport().map(checkedAttemptOf);
    const made = attempts.filter(({ call }) => paid.some((each) => each.call === call));
    for (const attempt of attempts) {
      const place = places.find((each) => placeOf(each) === placeOf(attempt));
      expect(place && isSameQuestion(attempt, place), `${describe(attempt)} answers what the run asked`).toBe(true);
      if (made.includes(attempt)) expect(due, `${describe(attempt)} was not paid for before`).toContain(place);
      else expect(reusable.map(describe), "the newest answer is reused").toContain(describe(attempt));
    }
    expect(made.length, "each call gives one attempt").toBe(paid.length);
    if (!shard) expect([made.length, attempts.length], "made and all").toEqual([finishes, finishes + reusable.length]);

    return this.record({ state: this.state, places, attempts, isShard: shard !== undefined });
  }

  record(entry) {
    this.history.push({ ...entry, time: this.shared.now(), saw: lastRunsOf(this.history) });
    return this.history.at(-1);
  }

  async replay({ only }) {
    const standing = expectedOf(this.history)
      .flatMap(({ attempt }) => attempt ?? [])
      .filter(({ id }) => this.state[id] && (only ?? id) === id);
    const args = ["replay", "x", only ?? [], "--json=report.json"].flat();
    const { code } = await this.command(args, standing.length > 0 ? [0, 1, 3] : [0, 1, 2, 3]);
    if (code === 2) return;
    const results = this.takeReport().filter(({ error }) => error?.code !== "replay-diverged");
    const attempts = results.map(checkedAttemptOf);
    const regraded = (attempt) => ({ ...attempt, ...questionOf(this.state, attempt.id), agent: attempt.agent });
    expect(attempts.map(describe), "today's evals grade").toEqual(attempts.map(regraded).map(describe));
    for (const attempt of standing.filter((each) => each.prompt === regraded(each).prompt))
      expect(attempts.map(describe), "what stands is replayed").toContain(describe(regraded(attempt)));
    this.record({ attempts });
  }

  async checkShown() {
    const { stdout } = await this.command(["show", "--json"], this.history.length > 0 ? [0] : [0, 2]);
    const { results = [], experiments = [] } = stdout ? JSON.parse(stdout) : {};
    const [shown, expected] = [results.map(checkedAttemptOf), expectedOf(this.history)];
    for (const attempt of shown) {
      const { questions = [] } = expected.find((place) => placeOf(place) === placeOf(attempt)) ?? {};
      const isCurrent = questions.some((question) => isSameQuestion(question, attempt));
      expect(isCurrent, `${describe(attempt)} is shown, so it is current`).toBe(true);
    }
    for (const { attempt } of expected.filter((place) => place.attempt))
      expect(shown.map(describe), "a current attempt is shown").toContain(describe(attempt));
    const filled = new Set(shown.map(placeOf));
    expect(filled.size, "no place is shown twice").toBe(shown.length);
    const gaps = expected.filter((place) => !filled.has(placeOf(place)));
    const { missing = 0, passed = 0 } = experiments[0] ?? {};
    expect(missing, "missing").toBeLessThanOrEqual(gaps.length);
    expect(missing, "missing").toBeGreaterThanOrEqual(gaps.filter(({ isOptional }) => !isOptional).length);
    expect(passed, "passed").toBe(shown.filter((attempt) => verdictOf(attempt) === "passed").length);
  }
}

function checkedAttemptOf(result) {
  const attempt = attemptOf(result);
  expect(attempt.call, `${placeOf(attempt)} has an answer: ${JSON.stringify(result.error)}`).toBeDefined();
  expect(result.verdict, describe(attempt)).toBe(verdictOf(attempt));
  return attempt;
}

const describe = ({ id, number, call, agent, prompt, grading }) =>
  `${id} #${number} (call ${call}, agent ${agent}, prompt ${prompt}, grading ${grading})`;
