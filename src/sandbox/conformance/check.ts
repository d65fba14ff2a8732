import { setTimeout as sleep } from "node:timers/promises";
import type { Instance, Provider } from "../provider.ts";
import type { Sandbox } from "../sandbox.ts";

export interface Subject {
  provider: Provider;
  instance: Instance;
  sandbox: Sandbox;
  /** Another sandbox, which is destroyed with the first. */
  create(options?: { snapshot?: string }): Promise<Instance>;
}

export interface Check {
  name: string;
  /** Why the check does not apply, if it does not. */
  skip?(subject: Subject): string | undefined;
  /** Throws when the provider does not conform. */
  run(subject: Subject): Promise<void>;
}

export async function outputOf(sandbox: Sandbox, script: string): Promise<string> {
  const { exitCode, stdout, stderr } = await sandbox.runShell(script);
  if (exitCode !== 0) throw new Error(`\`${script}\` exited with ${exitCode}: ${stderr}`);
  return stdout;
}

/** A script that appends to a file for as long as it lives, and ignores SIGTERM. */
export function heartbeat(file: string): string {
  return `sh -c 'trap "" TERM; while :; do echo >>${file}; sleep 0.05; done'`;
}

export async function isBeating(sandbox: Sandbox, file: string): Promise<boolean> {
  const before = await sandbox.readFile(file);
  await sleep(400);
  return (await sandbox.readFile(file)) !== before;
}
