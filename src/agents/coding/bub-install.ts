import { shortHash } from "../../core/hash.ts";
import { compareText } from "../../core/json.ts";
import { quote } from "../../sandbox/shell.ts";

export const BUB_VERSION = "0.4.3";

/** Where uv puts it. */
export const OWN_BUB = "$HOME/.local/bin/bub";

/** Lists what niceeval last installed, since bub cannot be asked. */
const RECEIPT = "$HOME/.niceeval/bub-requirements";

/** What uv installs: bub first, and then its plugins, in an order that does not depend on the user's. */
export function bubRequirements(plugins: readonly string[], version = BUB_VERSION): [string, ...string[]] {
  const names = new Set(plugins.map((plugin) => plugin.trim()).filter(Boolean));
  return [process.env.NICEEVAL_BUB_OVERRIDE || `bub==${version}`, ...[...names].sort(compareText)];
}

/** A hash, since a requirement may hold a login. */
const receiptFor = (requirements: readonly string[]): string => shortHash(JSON.stringify(requirements));

/** A script that succeeds if exactly these are installed. */
export function hasRequirements(requirements: readonly string[]): string {
  return `[ -x "${OWN_BUB}" ] && grep -qsx ${receiptFor(requirements)} "${RECEIPT}"`;
}

/** Each step is one line, as a template's builder wants. */
export function bubInstallSteps(requirements: readonly [string, ...string[]]): string[] {
  const [bub, ...plugins] = requirements;
  const needsCurl = `command -v curl >/dev/null || { echo "The sandbox has neither uv nor curl. Use an image with one of them, such as node:24." >&2; exit 127; }`;
  const words = [quote(bub), ...plugins.map((plugin) => `--with ${quote(plugin)}`)];
  const findUv = `export PATH="$PATH:$HOME/.local/bin"`;
  return [
    `${findUv}; command -v uv >/dev/null || { ${needsCurl}; curl -LsSf https://astral.sh/uv/install.sh | sh; }`,
    `${findUv}; uv tool install --force --python 3.12 --prerelease allow ${words.join(" ")}` +
      ` && mkdir -p "$HOME/.niceeval" && echo ${receiptFor(requirements)} >"${RECEIPT}"`,
  ];
}
