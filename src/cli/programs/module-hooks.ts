import { watchSupervisor } from "../worker/orphan.ts";

export { initialize, load, resolve } from "../../project/module-hooks.ts";

// On Node versions that have this thread, the watchdog runs here and needs no thread of its own.
watchSupervisor();
