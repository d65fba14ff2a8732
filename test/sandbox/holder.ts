// Stands in for a run: makes a sandbox with a stubborn process in it, prints its id, and waits to be killed.
import { randomUUID } from "node:crypto";
import { dockerSandbox, localSandbox } from "../../src/entries/sandbox.ts";
import { currentOwner } from "../../src/sandbox/owner.ts";
import { providerOf } from "../../src/sandbox/spec.ts";

const [options, beat] = [JSON.parse(process.argv[2]), process.argv[3]];
const provider = await providerOf(options.image ? dockerSandbox(options) : localSandbox(options));
const signal = new AbortController().signal;
const instance = await provider.create({ token: randomUUID(), owner: currentOwner(), timeoutMs: 60_000, signal });
await instance.exec({ argv: ["sh", "-c", `mkdir -m 500 locked; setsid sleep ${beat} >/dev/null 2>&1 &`] });
await instance.exec({
  argv: ["env", "-i", "sh", "-c", `trap "" TERM; echo; sleep ${beat}`],
  onStdout: () => console.log(instance.id),
});
