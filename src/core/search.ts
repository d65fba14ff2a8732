// Texts are compared in Unicode's composed form, so that "é" is the same whether it is one character or two.

export function sameText(a: string, b: string | undefined): boolean {
  return a === b || a.normalize() === b?.normalize();
}

/** `search` ignores a global pattern's `lastIndex`, so one pattern gives the same answer each time. */
export function contains(text: string, wanted: string | RegExp): boolean {
  if (typeof wanted === "string") return text.normalize().includes(wanted.normalize());
  // An escape may name a code point that composing removes.
  return (
    text.normalize().search(composed(wanted)) !== -1 || (wanted.source.includes("\\u") && text.search(wanted) !== -1)
  );
}

const ESCAPE_OR_CLASS = /(\\.|\[(?:\\.|[^\]\\])*\])/s;

/** A class stays as it is: composing the ends of a range would move it. */
function composed(pattern: RegExp): RegExp {
  if (pattern.source === pattern.source.normalize()) return pattern;
  const parts = pattern.source.split(ESCAPE_OR_CLASS).map((part, index) => (index % 2 ? part : part.normalize()));
  return new RegExp(parts.join(""), pattern.flags);
}

const CONDITION_OR_LITERAL = /\\.|\[(?:\\.|[^\]\\])*\]|\(\?<?[=!]|[$^]/gs;

/**
 * A pattern is found in every text if it matches the empty one with no condition but `^`, or none but `$`.
 * So each other condition becomes `\b`, which fails on the empty text.
 */
export function matchesEveryText(pattern: RegExp): boolean {
  if ("".search(pattern) === -1) return false;
  const { source, flags } = pattern;
  // "All the rest, to the end" is no condition.
  const rest = /[ms]/.test(flags) ? /(?<!\\)(\.|\[\\s\\S\])\*\$$/ : /(?<!\\)\[\\s\\S\]\*\$$/;
  return (flags.includes("y") ? ["$"] : ["$", "^"]).some((anchor) => {
    const unconditional = source.replace(rest, "").replace(CONDITION_OR_LITERAL, (token) => {
      if (token.startsWith("(")) return "\\b(?:";
      return token === anchor || token === "\\B" ? "\\b" : token;
    });
    return new RegExp(unconditional, flags).test("");
  });
}
