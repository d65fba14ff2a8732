import { groupBy, memoized } from "../../core/collections.ts";
import { UsageError } from "../../core/errors.ts";
import { hashValue } from "../../core/hash.ts";
import type { CodeInputs } from "../../project/code-inputs.ts";
import { configFile } from "../../project/discover.ts";
import type { App, DeclaredService } from "../../runner/app.ts";
import { callsAgent } from "../../runner/plan/facts.ts";
import type { RunPlan } from "../../runner/plan/plan.ts";
import type { Announcer } from "../../runner/services.ts";
import { isOwnerDead } from "../../sandbox/owner.ts";
import { stopServices, type KeptService } from "./kept.ts";
import { isListening } from "./probe.ts";
import { awaitReady, describeDeath, isDown, startService } from "./start.ts";

/** The services that are up. In watch mode they pass from one worker to the next, by way of the supervisor. */
export class ServicePool implements Omit<App, "setupFiles"> {
  #kept: KeptService[];
  readonly #foreign = new Set<string>();
  readonly #deaths = new Map<string, Promise<string>>();
  readonly #onChange: (kept: KeptService[]) => void;

  constructor(kept: KeptService[], onChange: (kept: KeptService[]) => void) {
    this.#kept = kept;
    this.#onChange = onChange;
  }

  /** Brings up, one after the other, the services of the experiments that will call their agent. */
  async serve({ experiments, code }: RunPlan, { notice }: Announcer, signal: AbortSignal): Promise<void> {
    const keyOf = memoized((service: DeclaredService) => startKey(service, code));
    const calling = experiments.filter(({ attempts }) => callsAgent(attempts));
    const needed = onePerAddress(
      calling.flatMap(({ experiment }) => experiment.services),
      keyOf,
    );
    const declared = new Set(experiments.flatMap(({ experiment }) => experiment.services.map(keyOf)));
    const files = new Set([configFile(), ...experiments.map(({ experiment }) => experiment.file)]);
    const isOutdated = ({ file, key }: KeptService): boolean => files.has(file) && !declared.has(key);
    const before = new Set(this.#kept.map(({ address }) => address));
    await this.stop(isOutdated);
    for (const service of needed) {
      const { address, url } = service;
      const kept = this.#keptAt(service);
      if (kept?.key !== keyOf(service) || isOwnerDead(kept.owner) || !(await isListening(url))) {
        await this.stop((each) => each === kept);
        if (await isListening(url)) this.#adopt(service, notice);
        else {
          notice("info", "service", `${before.has(address) ? "restarting" : "starting"} the service at ${address}`);
          this.#keep([...this.#kept, startService(service, keyOf(service))]);
        }
      }
      await awaitReady(service, this.#keptAt(service), signal);
    }
  }

  async stop(isChosen: (kept: KeptService) => boolean = () => true): Promise<void> {
    const chosen = this.#kept.filter(isChosen);
    if (chosen.length === 0) return;
    await stopServices(chosen);
    this.#keep(this.#kept.filter((each) => !chosen.includes(each)));
  }

  isForeign({ address }: DeclaredService): boolean {
    return this.#foreign.has(address);
  }

  /** A service that died counts as dead for the rest of the run, even if it is restarted, since its state is lost. */
  async outageOf(service: DeclaredService): Promise<string | undefined> {
    const [{ address }, kept] = [service, this.#keptAt(service)];
    const isNewlyDown = !this.#deaths.has(address) && (await isDown(service, kept));
    if (isNewlyDown && !this.#deaths.has(address)) this.#deaths.set(address, describeDeath(service, kept));
    return this.#deaths.get(address);
  }

  #adopt({ file, address, reuseExisting }: DeclaredService, notice: Announcer["notice"]): void {
    if (!reuseExisting)
      throw new UsageError(
        `${file}: the port of the service at ${address} is already in use`,
        "Stop what is listening there, give the service another port, or set `reuseExisting: true` to test that server.",
      );
    this.#foreign.add(address);
    notice("info", "service", `using the server that is already at ${address}. Attempts against it are not reused`);
  }

  #keptAt({ address }: DeclaredService): KeptService | undefined {
    return this.#kept.find((each) => each.address === address);
  }

  #keep(kept: KeptService[]): void {
    this.#onChange((this.#kept = kept));
  }
}

/**
 * A service is restarted when this key changes. Unlike a fingerprint it covers secrets and inherited variables, since a
 * restart costs nothing. It is never stored.
 */
function startKey({ address, command, cwd, env, file, inputs }: DeclaredService, code: CodeInputs): string {
  return hashValue([address, command, cwd, { ...process.env, ...env }, code.declared(file, inputs)]);
}

function onePerAddress(services: DeclaredService[], keyOf: (service: DeclaredService) => string): DeclaredService[] {
  return [...groupBy(services, ({ address }) => address)].flatMap(([address, alike]) => {
    if (new Set(alike.map(keyOf)).size === 1) return alike.slice(0, 1);
    throw new UsageError(
      `experiments of this run need different services at ${address}`,
      `Give each its own port in ${[...new Set(alike.map(({ file }) => file))].join(" and ")}, or run one experiment at a time.`,
    );
  });
}
