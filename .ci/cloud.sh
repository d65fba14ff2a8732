#!/bin/bash
# Installs newer versions of Node, which the cloud providers' tests need too, and the parts of a one-node Kubernetes cluster.
# Also actionlint, for the workflows in the docs, and pytest, for tasks from a Python repository.
# Needs root and micromamba, and the file systems that docker.sh builds. Nothing goes into the checkout.
set -euo pipefail
cache=${NICEEVAL_CI_CACHE:-/var/cache/niceeval-ci}
exec 9>"$cache/cloud.lock"
flock 9

# from_conda <folder> <package...>
from_conda() {
  [ "$(cat "$cache/$1/installed" 2>/dev/null)" = "$*" ] && return
  rm -rf "${cache:?}/$1"
  micromamba create --yes --quiet --prefix "$cache/$1" --channel conda-forge "${@:2}" >/dev/null
  echo "$*" >"$cache/$1/installed"
}
from_conda node24 nodejs=24
from_conda node26 nodejs=26
from_conda kubernetes kubernetes-server=1.34 kubernetes-client=1.34 etcd
from_conda actionlint actionlint shellcheck
from_conda pytest pytest

if [ ! -x /usr/lib/cni/bridge ]; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends containernetworking-plugins >/dev/null
fi

# add_image <name> <file system> <config>: one image of an archive in the format of `docker save`.
add_image() {
  local layer
  layer=$(sha256sum <"$cache/$2.tar" | cut -d' ' -f1)
  ln -f "$cache/$2.tar" "$archive/$2.tar"
  printf '{"architecture":"%s","os":"linux","config":{"Env":["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]%s},
    "rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' "$(dpkg --print-architecture)" "$3" "$layer" >"$archive/$1.json"
  printf '{"Config":"%s.json","RepoTags":["localhost/niceeval-test:%s"],"Layers":["%s.tar"]}' "$1" "$1" "$2"
}

if [ ! "$cache/cluster-images.tar" -nt "$cache/debian.tar" ]; then
  archive=$(mktemp -d "$cache/archive.XXXXXX")
  trap 'rm -rf "$archive"' EXIT
  echo "[$(add_image pause busybox ',"Entrypoint":["sleep","2147483647"]'),
    $(add_image busybox busybox ''), $(add_image debian debian '')]" >"$archive/manifest.json"
  (cd "$archive" && tar -cf "$cache/cluster-images.partial" -- *)
  mv "$cache/cluster-images.partial" "$cache/cluster-images.tar"
fi
