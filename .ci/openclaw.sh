#!/bin/bash
# Tests the OpenClaw adapter against the real CLI, in a network namespace that has only loopback. CI leaves this out:
# the CLI is 650 MB, and takes half a minute for each turn. Needs root, and micromamba unless Node 24 is in the cache.
# With NICEEVAL_RECORD=1 it renews the recordings that test/agents/openclaw.test.ts reads.
set -euo pipefail
cd "$(dirname "$0")/.."
cache=${NICEEVAL_CI_CACHE:-/var/cache/niceeval-ci}
prefix=${NICEEVAL_TEST_OPENCLAW:-$cache/openclaw}
release=$(node -p 'const cli = require("./src/agents/coding/openclaw-release.json"); `${cli.package}@${cli.version}`')

[ -x "$cache/node24/bin/node" ] || micromamba create --yes --quiet --prefix "$cache/node24" --channel conda-forge nodejs=24
if [ "$(cat "$prefix/installed" 2>/dev/null)" != "$release" ]; then
  PATH=$cache/node24/bin:$PATH npm install --prefix "$prefix" --ignore-scripts --no-audit --no-fund --loglevel=error "$release"
  echo "$release" >"$prefix/installed"
fi

export NICEEVAL_TEST_OPENCLAW_PATH=$prefix/node_modules/.bin:$cache/node24/bin:/usr/bin:/bin
exec unshare --net sh -c 'ip link set lo up && exec npx vitest run test/agents/openclaw-real.test.ts "$@"' sh "$@"
