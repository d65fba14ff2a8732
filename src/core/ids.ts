import { distance } from "fastest-levenshtein";

/** Selection works on whole segments: `qa` and `qa/` select `qa` and `qa/sum`, but not `qa2`. */
export function selects(prefix: string, id: string): boolean {
  const folder = prefix.replace(/\/+$/, "");
  return id === folder || id.startsWith(`${folder}/`);
}

/** `a`, `a/b` and `a/b/c` for `a/b/c`. */
export function prefixesOf(id: string): string[] {
  return id.split("/").map((_, index, segments) => segments.slice(0, index + 1).join("/"));
}

/** The known names that are closest to a mistyped one, best first. */
export function nearest(typed: string, known: Iterable<string>, limit = 3): string[] {
  const wanted = typed.toLowerCase();
  const gap = (name: string): number => (name.includes(wanted) ? 0 : distance(wanted, name));
  return [...new Set(known)]
    .map((name) => ({ name, gap: gap(name.toLowerCase()) }))
    .sort((a, b) => a.gap - b.gap)
    .slice(0, limit)
    .map(({ name }) => name);
}
