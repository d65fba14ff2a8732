import { randomUUID } from "node:crypto";
import { onTestFinished } from "vitest";
import { dockerSandbox, localSandbox } from "../../src/entries/sandbox.ts";
import { createSandbox } from "../../src/sandbox/handle.ts";
import { currentOwner } from "../../src/sandbox/owner.ts";
import { providerOf } from "../../src/sandbox/spec.ts";
import { images } from "../support/services.ts";

export const plain = () => localSandbox({ isolation: "none" });
export const isolated = () => localSandbox({ isolation: "bubblewrap" });
export const debian = (options = {}) => dockerSandbox({ image: images.debian, ...options });
export const busybox = (options = {}) => dockerSandbox({ image: images.busybox, ...options });

export function createRequest(more = {}) {
  const feedback = { progress() {}, diagnostic() {} };
  const signal = new AbortController().signal;
  return { token: randomUUID(), owner: currentOwner(), timeoutMs: 60_000, signal, feedback, ...more };
}

/** A sandbox that is destroyed when the test ends. `sh` runs a script that must succeed. */
export async function open(spec = plain(), request = {}, view = {}) {
  const provider = await providerOf(spec);
  const instance = await provider.create(createRequest(request));
  onTestFinished(() => instance.destroy());
  const sandbox = createSandbox(instance, { localRoot: ".", ...view });
  const sh = async (script, options) => {
    const { exitCode, stdout, stderr } = await sandbox.runShell(script, options);
    if (exitCode !== 0) throw new Error(`exit code ${exitCode}: ${stderr}`);
    return stdout;
  };
  return { provider, instance, sandbox, sh };
}
