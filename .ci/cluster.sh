#!/bin/bash
# A real one-node Kubernetes cluster with no image registry. with-services starts it as the first process of its own
# process and mount namespaces, so that all of it ends with this script.
# Usage: cluster.sh <folder> <cgroup>. It leaves kubectl and its configurations there, and `ready` once pods can start.
set -euo pipefail
cache=${NICEEVAL_CI_CACHE:-/var/cache/niceeval-ci}
PATH=$cache/kubernetes/bin:$PATH
state=$1 cgroup=$2 node_ip=10.200.0.1
export KUBECONFIG=$state/admin.kubeconfig
cd "$state"
ln -s "$(command -v kubectl)" kubectl

isolate() {
  ip address add $node_ip/32 dev lo
  mount --make-rshared /
  for folder in /run /var/log /var/lib; do mount -t tmpfs tmpfs $folder; done
  # The kubelet insists on these settings, which are the whole machine's. It gets plain files in their place.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=$(mktemp -p /run)
    echo "${setting#*=}" >"$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
  done
  for controller in /sys/fs/cgroup/{cpu,cpuacct,cpuset,memory,devices,freezer,blkio,pids,systemd}; do
    mkdir -p "$controller/$cgroup"
  done
  cp /sys/fs/cgroup/cpuset/cpuset.{cpus,mems} "/sys/fs/cgroup/cpuset/$cgroup/"
}

make_credentials() {
  openssl genrsa -out sa.key 2048
  openssl req -x509 -newkey rsa:2048 -nodes -keyout api.key -out api.crt -subj /CN=test -addext subjectAltName=IP:127.0.0.1
  # "runner" has no rights until a test gives it some.
  for user in admin:system:masters runner:testers; do
    token=$(openssl rand -hex 16)
    echo "$token,${user%%:*},${user%%:*},${user#*:}" >>tokens.csv
    cat >"${user%%:*}.kubeconfig" <<YAML
apiVersion: v1
kind: Config
clusters: [{ name: test, cluster: { server: "https://127.0.0.1:6443", certificate-authority: $state/api.crt } }]
users: [{ name: test, user: { token: "$token" } }]
contexts: [{ name: test, context: { cluster: test, user: test } }]
current-context: test
YAML
  done
}

start_runtime() {
  mkdir cni
  cat >cni/10-bridge.conflist <<JSON
{ "cniVersion": "1.0.0", "name": "pods", "plugins": [
  { "type": "bridge", "isGateway": true, "ipMasq": false, "ipam": { "type": "host-local", "subnet": "10.244.0.0/24" } }
] }
JSON
  cat >containerd.toml <<TOML
version = 2
root = "$state/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/niceeval-test:pause"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$state/cni" }
TOML
  containerd --config containerd.toml >containerd.log 2>&1 &
  until ctr version >/dev/null 2>&1; do sleep 0.2; done
}

start_control_plane() {
  etcd --data-dir /run/etcd >etcd.log 2>&1 &
  kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --advertise-address $node_ip \
    --tls-cert-file api.crt --tls-private-key-file api.key --token-auth-file tokens.csv --authorization-mode RBAC \
    --service-account-key-file sa.key --service-account-signing-key-file sa.key \
    --service-account-issuer https://127.0.0.1:6443 --service-cluster-ip-range 10.96.0.0/24 \
    --kubelet-preferred-address-types InternalIP >apiserver.log 2>&1 &
  until kubectl get --raw /readyz >/dev/null 2>&1; do sleep 0.5; done
  local common=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0)
  kube-scheduler "${common[@]}" >scheduler.log 2>&1 &
  kube-controller-manager "${common[@]}" --service-account-private-key-file sa.key --root-ca-file api.crt \
    --flex-volume-plugin-dir "$state/volumes" >controllers.log 2>&1 &
}

# Anyone may call this kubelet, which does no harm in a network that reaches nothing else.
start_node() {
  cat >kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $node_ip
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
cgroupRoot: /$cgroup
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: $(ulimit -Hn)
resolvConf: ""
makeIPTablesUtilChains: false
volumePluginDir: $state/volumes
imageGCHighThresholdPercent: 100
evictionHard: { memory.available: 100Mi }
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
YAML
  kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --root-dir "$state/kubelet" --cert-dir "$state/pki" \
    --hostname-override node --node-ip $node_ip >kubelet.log 2>&1 &
  until kubectl wait --for condition=Ready node/node && kubectl get serviceaccount default; do sleep 0.5; done >/dev/null 2>&1
}

isolate
make_credentials
start_runtime
ctr --namespace k8s.io images import "$cache/cluster-images.tar" &
importing=$!
start_control_plane
wait $importing
start_node
touch ready
wait
