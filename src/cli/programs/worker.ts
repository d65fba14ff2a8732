import { Worker } from "node:worker_threads";
import { HAS_HOOKS_THREAD } from "../../project/install-hooks.ts";
import { NOTHING_TO_WAIT_FOR } from "../protocol.ts";
import { work } from "../worker/main.ts";

if (!HAS_HOOKS_THREAD) new Worker(new URL("./watchdog.js", import.meta.url), { execArgv: [] }).unref();
// The code stands if the process runs out of things to wait for, since `work` ends it with another.
process.exitCode = NOTHING_TO_WAIT_FOR;
void work();
