#!/bin/sh
# Installs the real coding-agent CLIs that the tests run against the scripted model server.
# It needs the npm registry, so run it before entering a network namespace. Nothing goes into the checkout.
set -eu

prefix=${NICEEVAL_TEST_AGENTS:-${XDG_CACHE_HOME:-$HOME/.cache}/niceeval-test/agents}
packages=$(node -p '
  Object.values(JSON.parse(fs.readFileSync(process.argv[1]))).map((cli) => `${cli.package}@${cli.version}`).join(" ")
' "$(dirname "$0")/../src/agents/coding/releases.json")

[ "$(cat "$prefix/installed" 2>/dev/null)" = "$packages" ] && [ -d "$prefix/packages" ] && exit 0
rm -f "$prefix/installed"
# shellcheck disable=SC2086
npm install --global --prefix "$prefix" --no-audit --no-fund --loglevel=error $packages
# Offline, opencode needs ripgrep on the PATH. Codex comes with one.
ln -sf "$(find "$prefix/lib" -type f -name rg | head -n 1)" "$prefix/bin/rg"
# The native builds, which a test's registry serves for images without Node.
rm -rf "$prefix/packages"
mkdir "$prefix/packages"
# shellcheck disable=SC2046
npm pack --pack-destination "$prefix/packages" --loglevel=error $(node -p '
  const { claude, codex, opencode } = JSON.parse(fs.readFileSync(process.argv[1]));
  const linux = `linux-${process.arch}`;
  const builds = (name, { version }) => ["", "-musl"].map((libc) => `${name}-${linux}${libc}@${version}`);
  [...builds(claude.package, claude), ...builds("opencode", opencode), `${codex.package}@${codex.version}-${linux}`].join(" ")
' "$(dirname "$0")/../src/agents/coding/releases.json") >/dev/null
echo "$packages" >"$prefix/installed"
