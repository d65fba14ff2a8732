import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { isWithin } from "../../../../core/files.ts";
import { fieldsOf, itemsOf, stringOf, type Fields } from "../../../../core/wire.ts";
import { bindsOf, declaredFilesOf, type ComposeModel } from "./model.ts";

/** Docker's defaults, and those that reach no further than the container. */
const CONTAINED_CAPABILITIES = new Set(
  `AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE NET_RAW SETFCAP SETGID SETPCAP SETUID SYS_CHROOT
  IPC_LOCK NET_ADMIN SYS_NICE SYS_PTRACE SYS_RESOURCE`.split(/\s+/),
);
/** With these, a container can send packets past the proxy. */
const NETWORK_CAPABILITIES = new Set(["NET_ADMIN", "NET_RAW"]);
const NAMESPACES = ["pid", "ipc", "uts", "userns_mode", "cgroup"];
/** Any other is the host's own network, or the name of a network that is already on the engine. */
const CONTAINED_NETWORK_MODE = /^(bridge|default|none|service:.+)$/;
const HOST_KEYS = "privileged devices device_cgroup_rules cgroup_parent external_links use_api_socket provider".split(
  " ",
);
const HOST_BUILD_KEYS = ["privileged", "ssh", "entitlements", "cache_to", "tags"];

/** All that a Compose file asks of the host, each in a few words. */
export function hostAccessOf(model: ComposeModel, isConfined: boolean): string[] {
  const { root, services, networks, volumes, envFiles } = model;
  const outside = (what: string, paths: string[]): string[] =>
    paths.filter((path) => !isInside(root, path)).map((path) => `${what} ${path}`);
  const ofService = ([name, service]: [string, Fields]): string[] =>
    [
      ...privilegesOf(service, isConfined),
      ...outside(
        "mounts",
        bindsOf(service).map(({ source }) => source),
      ),
      ...outside("is built from", buildPathsOf(fieldsOf(service.build))),
    ].map((each) => `${name} ${each}`);
  const isForeign = ({ external, driver = "default", driver_opts }: Fields): boolean =>
    Boolean(external) || !["default", "local", "bridge"].includes(String(driver)) || "device" in fieldsOf(driver_opts);
  return [
    ...Object.entries(services).flatMap(ofService),
    ...outside("it reads", [...envFiles, ...declaredFilesOf(model)]),
    ...Object.entries(networks).flatMap(([name, each]) => (isForeign(each) ? `the network ${name} is the host's` : [])),
    ...Object.entries(volumes).flatMap(([name, each]) => (isForeign(each) ? `the volume ${name} is the host's` : [])),
  ];
}

function privilegesOf(service: Fields, isConfined: boolean): string[] {
  const build = fieldsOf(service.build);
  const valuesOf = (key: string, reachesHost: (value: string) => boolean): string[] =>
    [service[key] ?? []]
      .flat()
      .map(String)
      .filter(reachesHost)
      .map((value) => `${key}: ${value}`);
  const isContained = (capability: string): boolean =>
    CONTAINED_CAPABILITIES.has(capability) && !(isConfined && NETWORK_CAPABILITIES.has(capability));
  const hooks = [...itemsOf(service.post_start), ...itemsOf(service.pre_stop)];
  const settings = [
    ...HOST_KEYS.filter((key) => service[key]),
    ...HOST_BUILD_KEYS.filter((key) => build[key]).map((key) => `build.${key}`),
    ...(build.network === "host" ? ["build.network: host"] : []),
    ...valuesOf("network_mode", (mode) => !CONTAINED_NETWORK_MODE.test(mode)),
    ...NAMESPACES.flatMap((key) => valuesOf(key, (mode) => /^(host$|container:)/.test(mode))),
    ...valuesOf("cap_add", (name) => !isContained(name.toUpperCase().replace(/^CAP_/, ""))),
    ...valuesOf("security_opt", (option) => !option.startsWith("no-new-privileges")),
    ...valuesOf("volumes_from", (source) => source.startsWith("container:")),
    ...(hooks.some(({ privileged }) => privileged) ? ["a privileged hook"] : []),
  ];
  return settings.map((each) => `has ${each}`);
}

/** The paths on the host that a build reads. A context that is a URL or an image is left out. */
export function buildPathsOf({ context, dockerfile, additional_contexts: more }: Fields): string[] {
  const folders = [context, ...Object.values(fieldsOf(more))].map((each) =>
    (stringOf(each) ?? "").replace("oci-layout://", ""),
  );
  const file =
    typeof dockerfile === "string" && isAbsolute(String(context)) ? [resolve(String(context), dockerfile)] : [];
  return [...folders.filter((folder) => isAbsolute(folder)), ...file];
}

/** Links are followed. A path that still holds a variable counts as outside, since it could lead anywhere. */
export function isInside(root: string, path: string): boolean {
  const real = (each: string): string =>
    existsSync(each) ? realpathSync(each) : join(real(dirname(each)), basename(each));
  return !/\$[{\w]/.test(path.replace(root, "")) && isWithin(real(root), real(resolve(path)));
}
