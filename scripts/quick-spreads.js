import { Visitor } from "rolldown/utils";

/**
 * A rolldown plugin. In Node 20, `{ ...a, b }` gives every object a hidden class of its own, which makes it ten times
 * slower to build and slows all code that reads it. Starting the literal with anything else avoids that.
 */
export function quickSpreads() {
  return {
    name: "quick-spreads",
    renderChunk(code) {
      const starts = [];
      new Visitor({
        ObjectExpression({ properties }) {
          if (properties.length > 1 && properties[0].type === "SpreadElement") starts.push(properties[0].start);
        },
      }).visit(this.parse(code));
      const pieces = [0, ...starts.sort((a, b) => a - b)].map((start, at, all) => code.slice(start, all[at + 1]));
      return pieces.join("...null, ");
    },
  };
}
