import { watchSupervisor } from "../worker/orphan.ts";

export { initialize, load, resolve } from "../../project/module-hooks.ts";

// Where this thread exists, it spares the watchdog one of its own.
watchSupervisor();
