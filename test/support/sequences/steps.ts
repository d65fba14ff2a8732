import { seeded } from "../random.ts";
import { AGENT_INPUTS, EVALS, evalsOf, FIRST_STATE } from "./subject.ts";

const COMMANDS = 5;

/**
 * The steps of one sequence, as plain data that can be pasted into a test:
 *
 *     { edit: { model: 1 } }
 *     { run: { only, force, budget, signal, at } }    `signal` is sent while the agent hangs in call number `at`
 *     { replay: { only } }
 *     { elsewhere: { results, edit, run | replay } }  `results` are "copied" from home, "none", or the copy's "own"
 *     { shards: { results, force, index, first, second } }
 *                                                     shard `index` runs `first`, in a "copy" or at "home";
 *                                                     the `second` is "whole", "stopped" or "lost"
 *     { merge: true }                                 takes in what last ran elsewhere or in shards
 *     { clean: true }
 */
export function stepsOf(seed) {
  const random = seeded(seed);
  const chance = (share) => random.next() < share;
  const states = [{ ...FIRST_STATE, runs: random.int(1, 2) }];
  const steps = [{ edit: { runs: states[0].runs } }, { run: chance(0.8) ? {} : runOf(random, states[0]) }];
  let isMergeDue = false;
  for (let command = 1; command < COMMANDS; command++) {
    if (chance(0.6)) {
      const edit = editOf(random, states);
      states.push({ ...states.at(-1), ...edit });
      steps.push({ edit });
    }
    const step = commandOf(random, states);
    steps.push(step);
    isMergeDue ||= "elsewhere" in step || "shards" in step;
    if (isMergeDue && (chance(0.5) || command === COMMANDS - 1)) {
      steps.push({ merge: true });
      // Sometimes the same folders are merged again later.
      isMergeDue = chance(0.2);
    }
  }
  return steps;
}

/** Calls one of the functions, each as often as its weight says. */
const oneOf = (random, choices) => random.pick(choices.flatMap(([weight, make]) => Array(weight).fill(make)))();

function editOf(random, states) {
  const state = states.at(-1);
  const other = (value) => (value + random.int(1, 2)) % 3;
  const change = (name) => ({ [name]: other(state[name]) });
  const changeEval = (key, id = random.pick(evalsOf(state))) => ({
    [id]: { ...state[id], [key]: other(state[id][key]) },
  });
  // One row always stays, since a dataset may not be empty.
  const addOrRemove = (id = random.pick(EVALS.filter((each) => each !== "rows/c"))) => ({
    [id]: state[id] ? null : { prompt: 0, expects: random.int(0, 1) },
  });
  const goBack = (earlier = random.pick(states.slice(0, -1))) =>
    Object.fromEntries(Object.entries(earlier).filter(([name, value]) => value !== state[name]));
  return oneOf(random, [
    [5, () => change(random.pick(AGENT_INPUTS))],
    // Only an attempt shows that this file is an input, which makes it the hardest one to keep track of.
    [2, () => change("systemPrompt")],
    [2, () => change("evalHelper")],
    [3, () => changeEval("expects")],
    [2, () => changeEval("prompt")],
    [2, addOrRemove],
    [2, () => ({ runs: other(state.runs - 1) + 1 })],
    [2, () => (random.int(0, 1) ? change("comment") : { crlf: 1 - state.crlf })],
    [states.length > 1 ? 7 : 0, goBack],
  ]);
}

function runOf(random, state) {
  const only = () => ({ only: random.pick(evalsOf(state)) });
  const cutShort = (how) => ({
    ...how,
    ...oneOf(random, [
      [5, () => ({})],
      [2, () => ({ force: true })],
      [1, only],
    ]),
  });
  return oneOf(random, [
    [4, () => ({})],
    [6, only],
    [1, () => ({ force: true, ...(random.int(0, 1) ? only() : {}) })],
    [3, () => cutShort({ budget: random.int(1, 2) })],
    [4, () => cutShort({ signal: random.pick(["SIGINT", "SIGKILL"]), at: random.pick([1, 1, 2, 3]) })],
  ]);
}

function commandOf(random, states) {
  const state = states.at(-1);
  const replay = () => ({ replay: random.int(0, 3) ? {} : { only: random.pick(evalsOf(state)) } });
  const elsewhere = () => {
    const edit = random.int(0, 1) ? editOf(random, states) : {};
    const results = random.pick(["copied", "copied", "none", "own"]);
    const isReplay = results === "copied" && random.int(0, 4) === 0;
    const command = isReplay ? { replay: {} } : { run: runOf(random, { ...state, ...edit }) };
    return { elsewhere: { results, edit, ...command } };
  };
  const shards = () => ({
    shards: {
      results: random.pick(["copied", "copied", "none"]),
      force: random.int(0, 5) === 0,
      index: random.int(1, 2),
      first: random.pick(["copy", "copy", "home"]),
      second: random.pick(["whole", "whole", "lost", "stopped"]),
    },
  });
  return oneOf(random, [
    [14, () => ({ run: runOf(random, state) })],
    [4, replay],
    [4, elsewhere],
    [2, shards],
    [1, () => ({ clean: true })],
  ]);
}
