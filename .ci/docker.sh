#!/bin/bash
# Installs Docker and bubblewrap, and builds the root file systems of the test images. Needs root, and no image registry.
set -euo pipefail
cache=${NICEEVAL_CI_CACHE:-/var/cache/niceeval-ci}
mkdir -p "$cache"
exec 9>"$cache/docker.lock"
flock 9

missing=()
for package in docker.io debootstrap iproute2 bubblewrap busybox-static; do
  dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
done
if ((${#missing[@]})); then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
fi

# Debian with git, Python, Node, npm and a user with uid 1000.
debian() {
  debootstrap --variant=minbase --include=git,ca-certificates,procps,libstdc++6,libatomic1,python3 bookworm "$1" >/dev/null
  rm -rf "$1"/var/cache/apt/archives/*.deb "$1"/var/lib/apt/lists/* "$1"/usr/share/{doc,man,locale,info}/*
  cp -L "$(command -v node)" "$1/usr/local/bin/node"
  mkdir -p "$1/usr/local/lib/node_modules"
  cp -r "$(dirname "$(dirname "$(readlink -f "$(command -v npm)")")")" "$1/usr/local/lib/node_modules/npm"
  for program in npm npx; do ln -s "../lib/node_modules/npm/bin/$program-cli.js" "$1/usr/local/bin/$program"; done
  chroot "$1" useradd --uid 1000 --create-home --shell /bin/bash node
}

# No bash, git or Node, and no user but root.
busybox() {
  mkdir -p "$1"/{bin,etc,root}
  mkdir -m 1777 "$1/tmp"
  cp /bin/busybox "$1/bin/"
  chroot "$1" /bin/busybox --install -s /bin
  echo 'root:x:0:0:root:/root:/bin/sh' >"$1/etc/passwd"
  echo 'root:x:0:' >"$1/etc/group"
}

for image in debian busybox; do
  [ -f "$cache/$image.tar" ] && continue
  rm -rf "${cache:?}/$image"
  mkdir "$cache/$image"
  "$image" "$cache/$image"
  tar -C "$cache/$image" -cf "$cache/$image.partial" .
  mv "$cache/$image.partial" "$cache/$image.tar"
  rm -rf "${cache:?}/$image"
done
