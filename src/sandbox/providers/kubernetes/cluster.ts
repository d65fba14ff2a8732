import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import type { CoreV1Api, KubeConfig, V1Pod, V1Status } from "@kubernetes/client-node";
import { codeOf, messageOf, UsageError } from "../../../core/errors.ts";
import { isRecord } from "../../../core/json.ts";
import { withRetries } from "../../../core/retry.ts";
import { isTransientStatus } from "../../../core/transient.ts";
import { onAbort, orAbort } from "../../abort.ts";
import type { ListedSandbox } from "../../provider.ts";
import { importPeer } from "../cloud.ts";

type Client = typeof import("@kubernetes/client-node");

export const CONTAINER = "sandbox";
export const LABEL = { owner: "niceeval/owner", kept: "niceeval/kept" } as const;
export const ANNOTATION = { user: "niceeval/user", workdir: "niceeval/workdir" } as const;

const REQUEST_LIMIT_MS = 30_000;
const PING_MS = 30_000;

export interface PodName {
  namespace: string;
  name: string;
}

export const idOf = ({ namespace, name }: PodName): string => `${namespace}/${name}`;

export function statusOf(error: unknown): number | undefined {
  if (error instanceof Error && "code" in error && typeof error.code === "number" && error.code >= 100)
    return error.code;
  return Number(/^Unexpected server response: (\d+)/.exec(messageOf(error))?.[1]) || undefined;
}

/** The client's own message quotes the whole response, headers and all. */
export function reasonOf(error: unknown): string {
  const body = error instanceof Error && "body" in error ? error.body : undefined;
  try {
    const status: unknown = typeof body === "string" ? JSON.parse(body) : body;
    if (isRecord(status) && typeof status.message === "string") return status.message;
  } catch {
    // A proxy may answer with a page.
  }
  return codeOf(error instanceof Error ? error.cause : undefined) ?? messageOf(error);
}

/** The client would fall back to port 8080 of this machine, so a missing configuration is refused first. */
export async function connect(): Promise<Cluster> {
  const remedy = "Set KUBECONFIG to a file whose current context is your cluster.";
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST } = process.env;
  const hasFile = Boolean(KUBECONFIG) || existsSync(join(homedir(), ".kube", "config"));
  if (!hasFile && !KUBERNETES_SERVICE_HOST) throw new UsageError("no Kubernetes cluster is configured", remedy);
  const client = await importPeer("@kubernetes/client-node", () => import("@kubernetes/client-node"));
  try {
    const config = new client.KubeConfig();
    if (hasFile) config.loadFromDefault();
    else config.loadFromCluster();
    return new Cluster(client, config);
  } catch (error) {
    throw new UsageError(`cannot use the Kubernetes configuration: ${messageOf(error)}`, remedy);
  }
}

export interface Streams {
  stdin: Readable;
  stdout: Writable;
  stderr: Writable | null;
  terminal?: boolean;
}

export class Cluster {
  readonly #client: Client;
  readonly #config: KubeConfig;
  readonly #api: CoreV1Api;

  constructor(client: Client, config: KubeConfig) {
    this.#client = client;
    this.#config = config;
    this.#api = config.makeApiClient(client.CoreV1Api);
  }

  get server(): string {
    return this.#config.getCurrentCluster()?.server ?? "";
  }

  get defaultNamespace(): string {
    return this.#config.getContextObject(this.#config.getCurrentContext())?.namespace ?? "default";
  }

  /** The name is the same in every try, so a conflict means that an earlier one got through. */
  async create(namespace: string, body: V1Pod): Promise<void> {
    await unless(409, inTime(this.#api.createNamespacedPod({ namespace, body })));
  }

  /** A name may come from a record on disk, so only a pod with our label counts. */
  async read(pod: PodName): Promise<V1Pod | undefined> {
    const found = await unless(
      404,
      retried(() => this.#api.readNamespacedPod(pod)),
    );
    return found?.metadata?.labels?.[LABEL.owner] ? found : undefined;
  }

  async list(namespace: string): Promise<ListedSandbox[]> {
    const { items } = await retried(() => this.#api.listNamespacedPod({ namespace, labelSelector: LABEL.owner }));
    return items.flatMap(
      ({ metadata: { name = "", labels = {}, deletionTimestamp } = {}, status }): ListedSandbox[] => {
        const state = status?.phase === "Running" ? "alive" : "dormant";
        const [owner = "", kept] = [labels[LABEL.owner], LABEL.kept in labels];
        return deletionTimestamp ? [] : [{ id: idOf({ namespace, name }), owner, kept, state }];
      },
    );
  }

  patch(pod: PodName, body: V1Pod): Promise<V1Pod> {
    const asMerge = this.#client.setHeaderOptions("Content-Type", this.#client.PatchStrategy.MergePatch);
    return retried(() => this.#api.patchNamespacedPod({ ...pod, body }, asMerge));
  }

  async delete(pod: PodName): Promise<void> {
    await unless(
      404,
      retried(() => this.#api.deleteNamespacedPod({ ...pod, gracePeriodSeconds: 0 })),
    );
  }

  /** Reports the pod as it is and as it changes, or undefined once it is deleted. Resolves when the watch ends. */
  async watch({ namespace, name }: PodName, onChange: (pod?: V1Pod) => void, signal: AbortSignal): Promise<void> {
    await new Promise<void>((resolve, reject) => {
      const onEvent = (type: string, pod: V1Pod): void => onChange(type === "DELETED" ? undefined : pod);
      const onEnd = (error?: { statusCode?: number }): void =>
        error?.statusCode === 401 || error?.statusCode === 403 ? reject(new Error("it may not watch pods")) : resolve();
      new this.#client.Watch(this.#config)
        .watch(`/api/v1/namespaces/${namespace}/pods`, { fieldSelector: `metadata.name=${name}` }, onEvent, onEnd)
        .then((watch) => onAbort(signal, () => watch.abort()), reject);
    });
  }

  /** `ended` resolves when the connection closes, with the command's status if one came. */
  async exec(
    pod: PodName,
    argv: readonly string[],
    streams: Streams,
  ): Promise<{ ended: Promise<V1Status | undefined> }> {
    const { stdin, stdout, stderr, terminal = false } = streams;
    let status: V1Status | undefined;
    const opening = new this.#client.Exec(this.#config).exec(
      pod.namespace,
      pod.name,
      CONTAINER,
      [...argv],
      stdout,
      stderr,
      stdin,
      terminal,
      (reported) => (status = reported),
    );
    // A refusal comes as an event, not as an error.
    const socket = await inTime(opening).catch((event: { message?: string }) =>
      Promise.reject(new Error(event.message)),
    );
    // Load balancers drop a connection that is silent while an agent thinks.
    const pings = setInterval(() => socket.ping(), PING_MS).unref();
    socket.on("error", () => {});
    const closed = new Promise<void>((resolve) => socket.on("close", () => resolve()));
    return { ended: closed.then(() => clearInterval(pings)).then(() => status) };
  }
}

function inTime<T>(call: Promise<T>): Promise<T> {
  return orAbort(call, AbortSignal.timeout(REQUEST_LIMIT_MS));
}

function retried<T>(call: () => Promise<T>): Promise<T> {
  return withRetries(() => inTime(call()), { isTransient: (error) => isTransientStatus(statusOf(error)) }).catch(
    (cause: unknown) => Promise.reject(Object.assign(new Error(reasonOf(cause), { cause }), { code: statusOf(cause) })),
  );
}

function unless<T>(status: number, call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => (statusOf(error) === status ? undefined : Promise.reject(error)));
}
