import { Visitor } from "rolldown/utils";

/**
 * A rolldown plugin. In Node 20, `{ ...a, b }` gives every object a hidden class of its own, which makes it ten times
 * slower to build and slows all code that reads it. Properties that follow a spread are also added the slow way.
 * `{ ...null, ...a, ...{ b } }` is the same object with neither cost.
 */
export function quickSpreads() {
  return {
    name: "quick-spreads",
    // Any earlier, and the removal of dead code would undo it.
    generateBundle(_options, bundle) {
      for (const chunk of Object.values(bundle))
        if (chunk.code) chunk.code = rewrite(chunk.code, this.parse(chunk.code));
    },
  };
}

function rewrite(code, program) {
  const insertions = [];
  new Visitor({ ObjectExpression: ({ properties }) => insertions.push(...insertionsFor(properties)) }).visit(program);
  insertions.sort((a, b) => a.at - b.at);
  const pieces = insertions.map(({ at, text }, index) => code.slice(insertions[index - 1]?.at ?? 0, at) + text);
  return pieces.join("") + code.slice(insertions.at(-1)?.at ?? 0);
}

const isSpread = ({ type }) => type === "SpreadElement";

/** A getter, a method or a prototype would not survive being spread. */
const isPlain = ({ kind, method, key }) => kind === "init" && !method && (key.name ?? key.value) !== "__proto__";

function insertionsFor(properties) {
  const [first] = properties;
  const insertions = properties.length > 1 && isSpread(first) ? [{ at: first.start, text: "...null, " }] : [];
  const lastSpread = properties.findLastIndex(isSpread);
  const tail = lastSpread < 0 ? [] : properties.slice(lastSpread + 1);
  if (tail.length > 1 && tail.every(isPlain))
    insertions.push({ at: tail[0].start, text: "...{ " }, { at: tail.at(-1).end, text: " }" });
  return insertions;
}
