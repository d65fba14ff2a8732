import { Worker } from "node:worker_threads";
import { HAS_HOOKS_THREAD } from "../../project/install-hooks.ts";
import { work } from "../worker/main.ts";

if (!HAS_HOOKS_THREAD) new Worker(new URL("./watchdog.js", import.meta.url), { execArgv: [] }).unref();
await work();
