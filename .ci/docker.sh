#!/bin/bash
# Installs Docker, a registry and bubblewrap, and builds the root file systems of the test images. Needs root, and no image registry.
set -euo pipefail
cache=${NICEEVAL_CI_CACHE:-/var/cache/niceeval-ci}
mkdir -p "$cache"
exec 9>"$cache/docker.lock"
flock 9

missing=()
for package in docker.io debootstrap iproute2 bubblewrap busybox-static musl bash-static g++ redis-tools; do
  dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
done
if ((${#missing[@]})); then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
fi

# Engine 26 with BuildKit and Compose, from the next Debian release. They are only unpacked; runc comes with docker.io.
engine() {
  local mirror options
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | head -n 1)
  mkdir -p "$1/lists/partial"
  echo "deb $mirror trixie main" >"$1/trixie.list"
  options=(-qq -o "Dir::Etc::SourceList=$1/trixie.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1")
  apt-get "${options[@]}" update
  (cd "$1" && apt-get "${options[@]}" download docker.io docker-cli docker-buildx docker-compose containerd docker-registry)
  for package in "$1"/*.deb; do dpkg-deb -x "$package" "$1/root"; done
}

if [ ! -d "$cache/engine" ]; then
  rm -rf "$cache/engine.partial"
  apt-get update -qq
  engine "$cache/engine.partial"
  mv "$cache/engine.partial/root" "$cache/engine"
  rm -rf "$cache/engine.partial"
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

# Stands in for Alpine: busybox and musl, and an `apk fetch` whose two packages are made from Debian's static builds.
musl() {
  busybox "$1"
  mkdir "$1/lib"
  cp -L /lib/ld-musl-*.so.1 "$1/lib/"
  ln -s "ld-musl-$(uname -m).so.1" "$1/lib/libc.musl-$(uname -m).so.1"
  mkdir -p "$1"/packages/{bash/bin,libstdc++/usr/lib}
  cp /bin/bash-static "$1/packages/bash/bin/bash"
  # The three symbols are glibc's. Only the parts of the library that need no more of it are taken.
  local parts=(functexcept hashtable_c++0x hash_bytes tree mutex guard chrono list cp-demangle)
  parts+=(condition_variable dyncast pure system_error functional)
  parts+=(new_handler eh_aux_runtime vmi_class_type_info)
  ar x --output "$1/tmp" "$(g++ -print-file-name=libstdc++.a)" "${parts[@]/%/.o}"
  echo 'char __libc_single_threaded; int _dl_find_object() { return -1; } int arc4random() { return 0; }' |
    gcc -shared -fPIC -nodefaultlibs -o "$1/packages/libstdc++/usr/lib/libstdc++.so.6" "$1"/tmp/*.o -x c - -x none \
      -l:libstdc++.a -l:libgcc_eh.a -l:libgcc.a -Wl,-u,_ZSt21__glibcxx_assert_failPKciS0_S0_
  rm "$1"/tmp/*.o
  printf '#!/bin/sh\n[ "$1" = fetch ] || exit 1\nfor name; do :; done\ntar -czf "$name-1.apk" -C "/packages/$name" .\n' >"$1/bin/apk"
  chmod +x "$1/bin/apk"
}

# Busybox with a real database. Debian's server is one program with its checker, and goes by its name.
redis() {
  busybox "$1"
  ldd /usr/bin/redis-{cli,check-rdb} | grep -o '/[^ ]*\.so[^ ]*' | sort -u | xargs cp -L --parents -t "$1"
  cp /usr/bin/redis-cli "$1/bin/"
  cp /usr/bin/redis-check-rdb "$1/bin/redis-server"
}

for image in debian busybox musl redis; do
  [ -f "$cache/$image.tar" ] && continue
  rm -rf "${cache:?}/$image"
  mkdir "$cache/$image"
  "$image" "$cache/$image"
  tar -C "$cache/$image" -cf "$cache/$image.partial" .
  mv "$cache/$image.partial" "$cache/$image.tar"
  rm -rf "${cache:?}/$image"
done
