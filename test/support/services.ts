import { spawnSync } from "node:child_process";

/** Built by `.ci/docker.sh`. The Debian one has bash, git, Python and Node. The others are busybox, with none of them. */
export const images = Object.fromEntries(
  ["debian", "busybox", "musl", "redis"].map((name) => [name, `niceeval-test:${name}`]),
);

function found(service, program, args) {
  const works = spawnSync(program, args, { stdio: "ignore", timeout: 30_000 }).status === 0;
  if (!works && process.env.NICEEVAL_TEST_SERVICES === "required")
    throw new Error(`${service} is required, but missing`);
  return works;
}

/** Use as `describe.skipIf(!hasDocker)`. Under `.ci/with-services` a missing service fails the test file instead. */
export const hasDocker = found("Docker with the test images", "docker", ["image", "inspect", ...Object.values(images)]);

export const hasCompose =
  hasDocker && found("BuildKit", "docker", ["buildx", "version"]) && found("Compose", "docker", ["compose", "version"]);

export const hasRegistry = hasCompose && found("a registry", "docker-registry", ["--version"]);

export const hasBubblewrap = found("bubblewrap", "bwrap", "--ro-bind / / --unshare-pid --proc /proc true".split(" "));

/** The Node that the cloud SDKs need. `.ci/with-services` provides it, and the cluster, unless NICEEVAL_TEST_CLOUD is off. */
export const node24 = process.env.NICEEVAL_TEST_NODE24;

const cluster = process.env.NICEEVAL_TEST_CLUSTER ?? "/none";

export const hasCloud =
  process.env.NICEEVAL_TEST_CLOUD !== "off" &&
  hasDocker &&
  found("Node 24", node24 ?? "/none", ["--version"]) &&
  found("Kubernetes", `${cluster}/kubectl`, [`--kubeconfig=${cluster}/admin.kubeconfig`, "get", "--raw=/readyz"]);

/** Installed by `.ci/llama.sh`. */
export const llamaServer = `${process.env.NICEEVAL_CI_CACHE ?? "/var/cache/niceeval-ci"}/llama/bin/llama-server`;

export const hasLlama = found("llama.cpp", llamaServer, ["--version"]);

export const hasTmux = found("tmux", "tmux", ["-V"]);
