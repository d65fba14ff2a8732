#!/bin/sh
# Installs Debian's Chromium and Firefox, in which the viewer is tested, and tmux, in which the terminal is. It needs apt, so run it before entering a network namespace.
set -eu

command -v chromium >/dev/null && command -v firefox-esr >/dev/null && command -v tmux >/dev/null && exit 0
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium firefox-esr fonts-dejavu-core tmux >/dev/null
