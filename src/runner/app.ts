// The application under test: what a project declares of it, and what attempts need to know of it once it is up.
import { resolve } from "node:path";
import type { Config, ExperimentDef, Service } from "../authoring/definitions.ts";
import { projectPath } from "../core/location.ts";
import { isKeyLike, isSecret, redact, registerSecretsIn } from "../core/redact.ts";
import { configFile } from "../project/discover.ts";

export interface DeclaredService extends Service {
  /** The experiment's file or the config. */
  file: string;
  /** The origin of its `url`, by which it is named. */
  address: string;
}

export interface App {
  /** Whether something that niceeval did not start is in the service's place. */
  isForeign(service: DeclaredService): boolean;
  /** Says how the service died. Undefined while it still answers. */
  outageOf(service: DeclaredService): Promise<string | undefined>;
  /** The files that `globalSetup` read, with their hashes. */
  setupFiles: Record<string, string>;
}

/** In the order in which they start. An experiment's service takes the place of the config's at the same address. */
export function servicesOf(file: string, definition: ExperimentDef, config: Config): DeclaredService[] {
  const all = [...declaredIn(configFile(), config.services), ...declaredIn(file, definition.services)];
  return [...new Map(all.map((service) => [service.address, service])).values()];
}

function declaredIn(file: string, services: Service[] = []): DeclaredService[] {
  for (const { env, url } of services) registerSecretsIn({ ...env, url });
  return services.map((service) => ({ ...service, file, address: new URL(service.url).origin }));
}

/** The settings that can change a verdict. Neither a new key nor moving the checkout changes them. */
export function serviceIdentity({ command, cwd = ".", env = {} }: Service): object {
  const portable = (text: string): string => redact(text).replaceAll(process.cwd(), ".");
  const variables = Object.entries(env).flatMap(([name, value]) =>
    value === undefined || isKeyLike(name) || isSecret(value) ? [] : [[name, portable(value)]],
  );
  return { command: portable(command), cwd: projectPath(resolve(cwd)), env: Object.fromEntries(variables) };
}
