#!/bin/bash
# Installs llama.cpp's server, against which the judge and the chat agent are tested. Needs micromamba.
set -euo pipefail
prefix=${NICEEVAL_CI_CACHE:-/var/cache/niceeval-ci}/llama

[ -e "$prefix/installed" ] && exit 0
rm -rf "$prefix"
micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge llama.cpp >/dev/null
touch "$prefix/installed"
