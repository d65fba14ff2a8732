#!/bin/bash
# Installs the package outside the checkout, from a tarball and from git, and uses it as a newcomer would.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

try() {
  mkdir "$scratch/$1" && cd "$scratch/$1"
  npm init -y >/dev/null
  npm install --save-dev --loglevel=error "$2"
  npx niceeval init
  npx niceeval run
}

cd "$checkout"
npm pack --loglevel=error --pack-destination "$scratch" >/dev/null
try from-git "git+file://$checkout"
try from-tarball "$scratch"/niceeval-*.tgz

# The example suite, the starter project and the docs' examples must type-check against the shipped declarations.
npm install --save-dev --loglevel=error @types/node@20
node "$checkout/scripts/extract-examples.js" "$checkout" docs-examples
cp -r "$checkout/evals" "$checkout/experiments" .
npm pkg set type=module
cat >tsconfig.json <<'JSON'
{
  "compilerOptions": {
    "strict": true, "noEmit": true, "target": "es2023", "module": "nodenext", "types": ["node"],
    "allowImportingTsExtensions": true, "skipLibCheck": false
  },
  "include": ["niceeval.config.ts", "evals/**/*.eval.ts", "experiments", "docs-examples"],
  "exclude": ["docs-examples/**/*.test.ts"]
}
JSON
"$checkout/node_modules/.bin/tsc" -p .
