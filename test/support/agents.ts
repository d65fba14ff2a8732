import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { startModelServer } from "../../scripts/model-server/server.js";
import { createSession } from "../../src/agents/session.ts";
import { noSandbox } from "../../src/sandbox/handle.ts";

/** Where `.ci/agents.sh` installs the real CLIs. */
export const agentsPrefix =
  process.env.NICEEVAL_TEST_AGENTS ??
  join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "niceeval-test/agents");

export const agentsPath = [join(agentsPrefix, "bin"), dirname(process.execPath), "/usr/bin", "/bin"].join(":");

/** The real CLIs run only where nothing leads outside, as under `.ci/with-services`. */
export const isCutOff =
  existsSync("/proc/net/route") && !/^\S+\t00000000\t/m.test(readFileSync("/proc/net/route", "utf8"));

export function hasAgentClis() {
  const found = isCutOff && existsSync(join(agentsPrefix, "installed"));
  if (!found && process.env.NICEEVAL_TEST_SERVICES === "required") {
    throw new Error("the agent CLIs are required: run .ci/agents.sh, then the tests under .ci/with-services");
  }
  return found;
}

/** A scripted model that is stopped when the test ends. */
export async function model(script, options) {
  const server = await startModelServer(script, options);
  onTestFinished(() => server.close());
  return server;
}

/** One conversation with an adapter, with no runner. */
export function converse(agent, overrides = {}) {
  const [reported, deferred] = [[], []];
  const ctx = {
    signal: new AbortController().signal,
    flags: {},
    sandbox: noSandbox,
    session: createSession(),
    progress() {},
    log() {},
    diagnostic() {},
    recordSetup() {},
    report: ({ events = [] }) => reported.push(...events),
    defer: (cleanup) => deferred.push(cleanup),
    ...overrides,
  };
  return {
    ctx,
    reported,
    send: (text, more) => agent.send({ text, ...more }, ctx),
    end: () => Promise.all(deferred.map((cleanup) => cleanup())),
  };
}
