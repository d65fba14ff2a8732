import { execFile } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { request as httpsRequest } from "node:https";
import { join } from "node:path";
import { connect } from "node:tls";
import { promisify } from "node:util";
import { newId } from "./machines.js";
import { json, serve } from "./server.js";

const API = { host: "127.0.0.1", port: 6443 };
const NAMES = { POST: "create", DELETE: "destroy", PATCH: "update", GET: "get" };

/** The role in the manual, so that the tests have the rights that it gives and no others. */
const documentedRole = () =>
  /```yaml\n(.*?)```/s.exec(readFileSync(join(import.meta.dirname, "../../../docs/cloud.md"), "utf8"))[1];

/** A new namespace of the real cluster that `.ci/with-services` starts, behind a proxy that records and fails calls. */
export async function clusterNamespace({ role = true, labels = [] } = {}) {
  const folder = process.env.NICEEVAL_TEST_CLUSTER;
  const namespace = `test-${newId()}`;
  async function kubectl(args, input) {
    const common = [
      `--kubeconfig=${folder}/admin.kubeconfig`,
      `--cache-dir=${folder}/cache`,
      `--namespace=${namespace}`,
    ];
    const running = promisify(execFile)(join(folder, "kubectl"), [...common, ...args]);
    running.child.stdin.end(input);
    return (await running).stdout;
  }
  await kubectl(["create", "namespace", namespace]);
  if (labels.length > 0) await kubectl(["label", "namespace", namespace, ...labels]);
  if (role)
    await kubectl(["apply", "-f", "-"], documentedRole().replaceAll("namespace: evals", `namespace: ${namespace}`));
  await kubectl(["wait", "--for=create", "serviceaccount/default"]);

  const ca = readFileSync(join(folder, "api.crt"));
  const forward = ({ method, url, headers, bytes }, response) => {
    const upstream = httpsRequest({ ...API, ca, method, path: url.pathname + url.search, headers }, (answer) =>
      answer.on("error", () => {}).pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    upstream.on("error", () => response.destroy()).end(bytes);
    response.on("close", () => upstream.destroy());
  };
  const nameOf = ({ method, url }) => (url.searchParams.has("labelSelector") ? "list" : NAMES[method]);
  const proxy = await serve(
    (call) => [nameOf(call), (response) => forward(call, response)],
    (response, code) => json(response, code, { kind: "Status", code, message: `refused with ${code}` }),
  );
  proxy.server.on("upgrade", ({ url, headers }, socket) => {
    proxy.calls.push({ name: "exec" });
    proxy.track(socket);
    const upstream = connect({ ...API, ca });
    upstream.write(
      `GET ${url} HTTP/1.1\r\n${Object.entries(headers)
        .map(([name, value]) => `${name}: ${String(value)}\r\n`)
        .join("")}\r\n`,
    );
    for (const [from, to] of [
      [socket, upstream],
      [upstream, socket],
    ])
      from
        .setNoDelay()
        .on("error", () => {})
        .on("close", () => to.end())
        .pipe(to);
  });

  const KUBECONFIG = join(folder, `${namespace}.kubeconfig`);
  const config = readFileSync(join(folder, "runner.kubeconfig"), "utf8")
    .replace(/server: .* \} \}/, `server: "${proxy.url}", insecure-skip-tls-verify: true } }`)
    .replace("user: test }", `user: test, namespace: ${namespace} }`);
  writeFileSync(KUBECONFIG, config);

  const pods = async () => JSON.parse(await kubectl(["get", "pods", "-o", "json"])).items;
  const left = async () => (await pods()).map(({ metadata }) => metadata.name);
  const onEach = async (args) => Promise.allSettled((await left()).map((name) => kubectl(args(name))));
  return {
    ...proxy,
    env: { KUBECONFIG },
    namespace,
    kubectl,
    pods,
    left,
    anywhere: async (script) =>
      (await onEach((name) => ["exec", name, "--", "sh", "-c", script])).some(({ status }) => status === "fulfilled"),
    expire: () => onEach((name) => ["patch", "pod", name, "-p", '{"spec":{"activeDeadlineSeconds":1}}']),
    async close() {
      proxy.stop();
      rmSync(KUBECONFIG);
      await kubectl(["delete", "namespace", namespace, "--wait=false"]);
    },
  };
}
