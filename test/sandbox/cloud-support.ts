import { onTestFinished, vi } from "vitest";
import { scratch } from "../support/project.ts";
import { node24 } from "../support/services.ts";
import { sandboxed, suite } from "../support/suites.ts";
import { services } from "./stand-ins/index.js";

/** A project on one service. Its CLI can reach no account of the developer's, and no sandbox of another test. */
export async function onService(name, tests, { options, hooks = "", experiment, start } = {}) {
  const { factory, options: defaults, start: startService } = services[name];
  const service = await startService(start);
  onTestFinished(() => service.close());
  const sandbox = `${factory}(${JSON.stringify({ ...defaults, ...options })})${hooks}`;
  const source = `import { ${factory} } from "niceeval/sandbox";${sandboxed({ sandbox, ...experiment })}`;
  const project = suite(tests, source);
  const HOME = scratch();
  const env = { ...service.env, HOME, TMPDIR: scratch(), DOCKER_HOST: `unix://${HOME}/no-engine.sock` };
  // The test project starts the CLI with `process.execPath`. Only the SDKs need the newer Node.
  const own = process.execPath;
  process.execPath = name.startsWith("Delta") ? own : node24;
  onTestFinished(() => void (process.execPath = own));
  const withEnv = (command) => (args, more) => command(args, { ...env, ...more });
  return {
    ...project,
    service,
    env,
    start: withEnv(project.start),
    run: withEnv(project.run),
    report: withEnv(project.report),
  };
}

/** The agent's command counts its runs, prints a line, and waits for the test. */
export const WAITS =
  "echo run >>runs; echo before; touch /tmp/began; until [ -e /tmp/go ]; do sleep 0.05; done; echo after";

export function untilBegun(service) {
  return vi.waitUntil(() => service.anywhere("test -e /tmp/began"), { timeout: 60_000, interval: 250 });
}
