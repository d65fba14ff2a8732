import { readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { parseAst } from "rolldown/parseAst";

/** The types that the entries' declarations name, directly or not, and that no entry exports. Each is `file#name`. */
export function unexportedTypes(entryFiles) {
  const modules = new Map();
  const moduleOf = (file) => modules.get(file) ?? modules.set(file, read(file)).get(file);
  function find(file, name) {
    const { declared, imported } = moduleOf(file);
    return declared.has(name) ? `${file}#${name}` : imported.has(name) ? find(...imported.get(name)) : undefined;
  }
  const exported = new Set(
    entryFiles.flatMap((file) => [...moduleOf(file).imported.keys()].map((name) => find(file, name))),
  );
  const reached = new Set(exported);
  for (const key of reached) {
    const [file, name] = key.split("#");
    for (const used of namesIn(moduleOf(file).declared.get(name))) reached.add(find(file, used) ?? key);
  }
  return [...reached].filter((key) => !exported.has(key));
}

function read(file) {
  const [declared, imported] = [new Map(), new Map()];
  for (const node of parseAst(readFileSync(file, "utf8"), { lang: "dts" }).body) {
    const from =
      node.source?.value.startsWith(".") &&
      resolve(join(dirname(file), node.source.value.replace(/\.[jt]s$/, ".d.ts")));
    for (const each of from ? node.specifiers : [])
      imported.set((each.exported ?? each.local).name, [from, (each.imported ?? each.local).name]);
    const inner = node.declaration ?? node;
    for (const each of inner.declarations ?? [inner])
      if (each.id) declared.set(each.id.name, [...(declared.get(each.id.name) ?? []), each]);
  }
  return { declared, imported };
}

/** What an interface only extends is not in its signature, but the types of those members are. */
function namesIn(node) {
  if (typeof node !== "object" || node === null) return [];
  const own = node.type === "TSTypeReference" && node.typeName.name ? [node.typeName.name] : [];
  return [...own, ...Object.values(node).flatMap(namesIn)];
}
