import bash from "highlight.js/lib/languages/bash";
import c from "highlight.js/lib/languages/c";
import css from "highlight.js/lib/languages/css";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import json from "highlight.js/lib/languages/json";
import python from "highlight.js/lib/languages/python";
import ruby from "highlight.js/lib/languages/ruby";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";
import { createLowlight } from "lowlight";
import type { ComponentChild } from "preact";

/** Highlighting can take quadratic time, so longer text is left plain. */
const MAX_CHARACTERS = 100_000;
const MAX_LINE = 1000;

const lowlight = createLowlight({ bash, c, css, go, ini, java, json, python, ruby, rust, sql, typescript, xml, yaml });
lowlight.registerAlias({ typescript: ["js", "jsx", "mjs", "cjs", "javascript"], c: ["cc", "cpp", "hpp"] });

type Nodes = ReturnType<typeof lowlight.highlight>["children"];

export function languageOf(path: string): string {
  return path.slice(path.lastIndexOf(".") + 1);
}

/** The elements of each line. `language` is a name or a file extension. */
export function highlight(lines: string[], language: string): ComponentChild[][] {
  const text = lines.join("\n");
  const isTooLong = text.length > MAX_CHARACTERS || lines.some((line) => line.length > MAX_LINE);
  if (isTooLong || !lowlight.registered(language)) return lines.map((line) => [line]);
  const painted: ComponentChild[][] = [[]];
  const visit = (nodes: Nodes, scope?: string): void => {
    for (const node of nodes) {
      if (node.type === "element") visit(node.children, [node.properties.className].flat().join(" "));
      if (node.type !== "text") continue;
      node.value.split("\n").forEach((piece, at) => {
        if (at > 0) painted.push([]);
        painted.at(-1)?.push(scope ? <span class={scope}>{piece}</span> : piece);
      });
    }
  };
  visit(lowlight.highlight(language, text).children);
  return painted;
}
