import { Worker } from "node:worker_threads";
import { HAS_HOOKS_THREAD } from "../../project/install-hooks.ts";
import { NOTHING_TO_WAIT_FOR } from "../protocol.ts";
import { work } from "../worker/main.ts";

if (!HAS_HOOKS_THREAD) new Worker(new URL("./watchdog.js", import.meta.url), { execArgv: [] }).unref();
// `work` always exits with another code. This one is seen only if the event loop runs empty first.
process.exitCode = NOTHING_TO_WAIT_FOR;
void work();
