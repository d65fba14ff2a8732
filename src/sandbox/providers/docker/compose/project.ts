import { fieldsOf, itemsOf, stringOf, type Fields } from "../../../../core/wire.ts";
import { taskSettingOf } from "../../../environment.ts";
import type { CreateRequest } from "../../../provider.ts";
import { HOST_GATEWAY, IDLE_COMMAND, SHORT_LOG } from "../container.ts";
import type { Group, Network } from "../group.ts";
import type { Image } from "../images.ts";
import { imageFor, labelsFor, type ContainerSettings } from "../instance.ts";
import type { Proxy } from "../proxy.ts";
import { bindsOf, tableOf, wordsOf, type ComposeModel } from "./model.ts";
import { mountsOf, volumeFor } from "./mounts.ts";

/** One attempt's copy of a Compose file. */
export interface Project {
  model: ComposeModel;
  /** The service in which the agent works. */
  main: string;
  /** The images of the side services. */
  images: ReadonlyMap<string, Image>;
  group: Group;
  networks: ReadonlyMap<string, Network>;
  proxy: Proxy | undefined;
  copied: ReadonlySet<string>;
}

/** The model with the agent's service as the eval wants it, which the file need not even have. */
export function withMain(
  model: ComposeModel,
  main: string,
  settings: ContainerSettings,
  request: CreateRequest,
): ComposeModel {
  const written = model.services[main] ?? {};
  const task = taskSettingOf(request.environment ?? {});
  const mounted = Object.values(model.services).flatMap(bindsOf);
  const shared = Object.entries(task?.sharedFolders ?? {})
    .filter(
      ([source, target]) =>
        mounted.some((each) => each.source === source) && !bindsOf(written).some((each) => each.target === target),
    )
    .map(([source, target]) => ({ type: "bind", source, target }));
  const service = {
    ...limitsOf(written, settings),
    ...written,
    ...startOf(written, settings.base, task !== undefined),
    image: imageFor(settings, request),
    restart: "no",
    environment: { ...fieldsOf(written.environment), ...(task && request.environment?.env) },
    labels: { ...fieldsOf(written.labels), ...labelsFor(settings, request) },
    volumes: [...itemsOf(written.volumes), ...shared],
  };
  return { ...model, services: { ...model.services, [main]: service } };
}

/** The file's own limits win. */
function limitsOf({ deploy }: Fields, { cpus, memoryMb, gpus }: ContainerSettings): Fields {
  const own = fieldsOf(fieldsOf(fieldsOf(deploy).resources).limits);
  const memory = !own.memory && memoryMb ? `${Math.round(memoryMb)}m` : undefined;
  const devices = [{ count: gpus, capabilities: ["gpu"] }];
  return {
    cpus: own.cpus ? undefined : cpus,
    mem_limit: memory,
    deploy: gpus ? { resources: { reservations: { devices } } } : undefined,
  };
}

/** Every start setting is given explicitly, because a snapshot holds the channel's settings in place of the image's. */
function startOf(written: Fields, { entrypoint, user, healthcheck: check }: Image, isTask: boolean): Fields {
  const own = wordsOf(written.entrypoint);
  const command = wordsOf(written.command) ?? (own?.length && !isTask ? [] : IDLE_COMMAND);
  const duration = (ns: number | undefined): string | undefined => (ns ? `${ns}ns` : undefined);
  const inherited = check && {
    test: check.Test,
    interval: duration(check.Interval),
    timeout: duration(check.Timeout),
    start_period: duration(check.StartPeriod),
    retries: check.Retries,
  };
  return {
    entrypoint: [...(own ?? entrypoint), ...command],
    command: [],
    user: written.user ?? (user || "0"),
    healthcheck: inherited ? { ...inherited, ...fieldsOf(written.healthcheck) } : written.healthcheck,
  };
}

/** What Compose is given. Nothing in it has a name or a port that another attempt could have too. */
export function documentOf(project: Project): object {
  const { model, group, networks, copied } = project;
  const mapped = (table: Record<string, Fields>, change: (each: Fields, name: string) => Fields): Fields =>
    Object.fromEntries(Object.entries(table).map(([name, each]) => [name, change(each, name)]));
  const volumes = { ...model.volumes, ...Object.fromEntries([...copied].map((source) => [volumeFor(source), {}])) };
  return {
    services: mapped(model.services, (service, name) => serviceOf(project, name, service)),
    networks: mapped(model.networks, (each, name) =>
      each.external ? each : { external: true, name: networks.get(name)?.name },
    ),
    volumes: mapped(volumes, (each) => (each.external ? each : { ...each, name: undefined, labels: group.labels })),
    secrets: model.secrets,
    configs: model.configs,
  };
}

function serviceOf(project: Project, name: string, written: Fields): Fields {
  const { build: _build, ports: _ports, platform: _platform, container_name: _name, ...service } = written;
  const networking = networkingOf(project, written);
  return {
    ...service,
    ...networking,
    image: project.images.get(name)?.id ?? service.image,
    pull_policy: "never",
    // Otherwise a kept or orphaned service would come back with the engine.
    restart: service.restart === "always" ? "unless-stopped" : service.restart,
    labels: { ...fieldsOf(service.labels), ...project.group.labels },
    logging: { driver: SHORT_LOG.Type, options: SHORT_LOG.Config },
    volumes: mountsOf(service, project.copied),
  };
}

function networkingOf({ model, networks, proxy }: Project, service: Fields): Fields {
  const { network_mode: mode = "bridge", container_name: alias, extra_hosts: hosts } = service;
  const confined = proxy && { cap_drop: [...new Set([...(wordsOf(service.cap_drop) ?? []), "NET_RAW"])] };
  if (mode !== "bridge" && mode !== "default") return { ...confined };
  const joined = Object.entries(tableOf(service.networks ?? { default: {} }));
  const withAlias = (each: Fields): Fields => ({
    ...each,
    aliases: [...(wordsOf(each.aliases) ?? []), stringOf(alias) ?? []].flat(),
  });
  const own = {
    network_mode: undefined,
    networks: Object.fromEntries(joined.map(([key, each]) => [key, withAlias(each)])),
  };
  const first = networks.get(joined[0]?.[0] ?? "");
  if (!proxy || !first) {
    const listed = wordsOf(hosts) ?? Object.entries(fieldsOf(hosts)).map((pair) => pair.join(":"));
    return {
      ...own,
      extra_hosts: listed.some((each) => each.includes("host-gateway")) ? listed : [...listed, HOST_GATEWAY],
    };
  }
  const { dns, env } = proxy.settingsFor(first, namesIn(model));
  return {
    ...own,
    ...confined,
    dns: [dns],
    dns_search: ["."],
    environment: { ...env, ...fieldsOf(service.environment) },
  };
}

/** Every host name by which the services reach one another. */
function namesIn({ services }: ComposeModel): string[] {
  return Object.entries(services).flatMap(([name, { container_name, hostname, networks }]) => [
    name,
    ...[container_name, hostname].flatMap((each) => stringOf(each) ?? []),
    ...Object.values(tableOf(networks)).flatMap(({ aliases }) => wordsOf(aliases) ?? []),
  ]);
}
